"""All that a page may ask of the viewer. None of it can name a file."""

from typing import Annotated, Literal

import msgspec

Amount = Annotated[float, msgspec.Meta(ge=-10, le=10)]
Fraction = Annotated[float, msgspec.Meta(ge=0, le=1)]
Index = Annotated[int, msgspec.Meta(ge=0)]
Side = Annotated[int, msgspec.Meta(ge=1, le=16384)]
SettingName = Literal["quality", "follow", "falloff", "stage", "env_rotation", "exposure"]


class Command(msgspec.Struct, tag=str.lower, forbid_unknown_fields=True):
    """In JSON, `type` is the name of the class in lower case."""


class Drag(Command):
    """How far the pointer has moved right and down, in heights of the picture."""

    x: Amount
    y: Amount


class Orbit(Drag):
    """Moves the eye round the target."""


class Look(Drag):
    """Moves the target round the eye."""


class Pan(Drag):
    """Slides both."""


class Zoom(Command):
    doublings: Amount  # Of the distance to the target.


class Fly(Command):
    """The seconds of flight along each axis."""

    right: Amount
    up: Amount
    forward: Amount


class Centre(Command):
    """Aims at the point that was picked."""


class Home(Command):
    """Returns to one of the scene's cameras, or to the first view."""

    camera: Index | None = None


class Resize(Command):
    width: Side
    height: Side


class Set(Command):
    name: SettingName
    value: str | float


class Environment(Command):
    environment: Index


class Play(Command):
    playing: bool


class Seek(Command):
    fraction: Fraction  # Of the animation.


class Animate(Command):
    animation: Index


class Pick(Command):
    x: Fraction
    y: Fraction


class Select(Command):
    """Chooses one of the surfaces that the picked rays met, or with None drops the pick."""

    surface: Index | None


class Edit(Command):
    """Changes the selected material."""

    ior: float | None = None
    roughness: float | None = None
    tint: Annotated[str, msgspec.Meta(pattern=r"^#[0-9a-fA-F]{6}\Z")] | None = None


class Save(Command):
    """Asks for the next sharp picture as a PNG."""


class Shown(Command):
    """Flow control: the page has shown a frame, and may be sent another."""


Move = Orbit | Look | Pan | Zoom | Fly
AnyCommand = (
    Move | Centre | Home | Resize | Set | Environment | Play | Seek | Animate | Pick | Select | Edit | Save | Shown
)
