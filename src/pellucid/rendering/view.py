"""Chooses the camera. `scene` here is the user's own, without its stage."""

import math
from dataclasses import replace

import numpy as np

from pellucid.errors import SceneError, SettingsError
from pellucid.rendering.settings import Settings
from pellucid.scene.camera import Camera
from pellucid.scene.names import find_named
from pellucid.scene.scene import Scene
from pellucid.scene.staging.stage import points_to_show, viewing_axes
from pellucid.scene.staging.subject import Subject

FRAMING_FOV = 30.0  # Degrees across the picture's shorter side: a long lens, which distorts little.
FILL = {"none": 0.86, "floor": 0.8, "mirrors": 0.78}  # The share of the picture that the subject spans.


def choose_camera(scene: Scene, settings: Settings) -> Camera:
    """The chosen camera, or the scene's first, or automatic framing; then changed by `eye`, `target` and `fov`."""
    if settings.eye is not None and settings.target is not None and settings.camera is None:
        return Camera.look_at(settings.eye, settings.target, fov=settings.fov or _default_fov(scene))
    camera = _chosen_camera(scene, settings)
    if camera is None:
        camera = Camera() if settings.eye is not None else _framed(Subject.of(scene), settings)
    if settings.fov is not None:
        camera = replace(camera, fov=settings.fov, ortho_height=0.0)
    if settings.eye is None and settings.target is None:
        return camera
    eye = camera.eye if settings.eye is None else np.array(settings.eye)
    target = _aim(scene, settings)
    if (eye == target).all():
        target = eye + camera.forward
    return replace(camera, transform=Camera.look_at(eye, target).transform)


def focus_distance(scene: Scene, camera: Camera, settings: Settings) -> float:
    """How far along the camera's axis the picture is sharp."""
    if settings.focus is not None:
        return settings.focus
    distance = float((_aim(scene, settings) - camera.eye) @ camera.forward)
    # From inside a room its middle may lie behind the camera.
    return distance if distance > 0 else float(np.ptp(scene.bounds, axis=0).max()) / 4 or 1.0


def _aim(scene: Scene, settings: Settings) -> np.ndarray:
    return scene.bounds.mean(axis=0) if settings.target is None else np.array(settings.target)


def _default_fov(scene: Scene) -> float:
    return scene.cameras[0].fov if scene.cameras else Camera.fov


def _chosen_camera(scene: Scene, settings: Settings) -> Camera | None:
    """None asks for automatic framing. A camera's name comes before any other reading of the text."""
    choice = settings.camera
    if isinstance(choice, Camera):
        return choice
    if choice is None:  # A scene's own camera knows nothing of the stage's mirrors, and would crop them out.
        return scene.cameras[0] if scene.cameras and settings.stage != "mirrors" else None
    names = [camera.name for camera in scene.cameras]
    if choice == "auto" and choice not in names:
        return None
    try:
        return scene.cameras[find_named("camera", choice, names)]
    except SceneError as error:
        raise SettingsError(str(error)) from None


def _framed(subject: Subject, settings: Settings) -> Camera:
    """The nearest camera on the subject's best side that sees all of it, and its images in the stage's mirrors."""
    aspect = settings.size[0] / settings.size[1]
    fov = settings.fov or min(math.degrees(2 * math.atan(_half_slope(FRAMING_FOV) / min(aspect, 1))), 120)
    axes = viewing_axes(subject, settings.stage)
    local = axes.T @ (points_to_show(subject, settings.stage) - subject.centre[:, None])
    # Slide each side of the view's pyramid in until it touches a point. Opposite sides meet at the eye.
    slopes = _half_slope(fov) * FILL[settings.stage] * np.array([aspect, 1])
    lean = slopes[:, None] * local[2]
    high, low = (local[:2] + lean).max(axis=1), (local[:2] - lean).min(axis=1)
    distance = max(((high - low) / (2 * slopes)).max(), local[2].max() + 0.01 * subject.size.max())
    transform = np.eye(4)
    transform[:3] = np.column_stack([axes, subject.centre + axes @ (*(high + low) / 2, distance)])
    return Camera(transform, fov=fov, name="auto")


def _half_slope(fov: float) -> float:
    return math.tan(math.radians(fov) / 2)
