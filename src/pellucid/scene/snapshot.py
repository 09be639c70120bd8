"""The renderer's own copy of a scene, which other threads and callbacks cannot edit in the middle of a frame."""

import operator

from pellucid.scene.object import Object, ObjectState
from pellucid.scene.scene import Scene, check_scene

_state_of = operator.attrgetter("_state")


class Snapshot:
    """A scene as it was at the last `update`. Meshes and materials are shared, since they never change.

    Attributes:
        scene: The copy. It stays the same `Scene`, and each object keeps the same copy, so changes can be tracked.
        copies: The copy of each of the original's objects.
        revision: Counts the updates that changed an object, or the list of them.
    """

    def __init__(self) -> None:
        self.scene, self.revision = Scene(), 0
        self.copies: dict[Object, Object] = {}
        self._seen: tuple[list[Object], list[ObjectState]] | None = None

    def update(self, original: Scene) -> None:
        """Copies and checks the scene as it now is."""
        listed = Scene(list(original.objects), list(original.lights), list(original.cameras))
        check_scene(listed)
        self.scene.lights, self.scene.cameras = listed.lights, listed.cameras
        self.scene.files = original.files
        objects, states = listed.objects, list(map(_state_of, listed.objects))
        is_same_list = self._seen is not None and objects == self._seen[0]
        if self._seen and is_same_list and all(map(operator.is_, states, self._seen[1])):
            return
        self._seen = None  # If this update is cut short, the next redoes it.
        if not is_same_list:
            self.copies = {each: self.copies.get(each) or Object.__new__(Object) for each in objects}
            self.scene.objects = [self.copies[each] for each in objects]
        for copy, state in zip(self.scene.objects, states, strict=True):
            copy._state = state
        self.revision += 1
        self._seen = objects, states
