"""What one tab sees of a scan: its points, the marks of its clicks, and how far they spread."""

from collections.abc import Sequence

import numpy as np

from pointmatch.io.classes import UNLABELLED, Classes
from pointmatch.io.clicks import Click
from pointmatch.labelling.page.opened import Opened
from pointmatch.labelling.page.picking import Ray, pick, pick_ball, viewpoint
from pointmatch.labelling.page.picture import Picture
from pointmatch.supervision.spreading import spread_clicks
from pointmatch.viz.colours import class_colours
from pointmatch.viz.layers import Painting

MARK = 0.009  # radians: the radius of a mark
VISIT = 130  # radii of a point, from which a suggested place is seen
HIDDEN = 4  # points in the way
CLOSE = 5  # reaches of the detail, from within which it is shown


class View:
    def __init__(self, opened: Opened) -> None:
        self.opened, self.cloud, self.most = opened, opened.cloud, opened.most
        self.picture = self._uncut = opened.sketch
        self.size, self.height = 1.0, np.inf  # of the points; above which all is hidden
        self.camera = max(np.linalg.norm(self.cloud.extent), 1) * np.array([0.35, -0.85, 0.85])
        self.clicks: Sequence[Click] = ()
        self._detail: tuple[np.ndarray, float, bool] | None = None  # middle, reach, and if full
        self._painted: tuple[object, Painting] | None = None

    def cut(self, share: float) -> None:
        """Hide what lies above this share of the scan's height."""
        self.height = (share - 0.5) * self.cloud.extent[2] if share < 1 else np.inf
        self._show(self._uncut)

    def follow(self, camera: np.ndarray, target: np.ndarray) -> None:
        """Bring every point around the place in the middle of the screen."""
        self.camera, cloud, overview = camera, self.cloud, self.opened.overview
        if self._detail is None and self._uncut is not overview:
            self._show(overview)
        if len(overview.points) == cloud.count:
            return
        row = self._pick(Ray.between(camera, target))
        place = target if row is None else self.picture.points[row]
        xyz = cloud.origin + cloud.scale * place.astype(float)
        reach = cloud.reach(xyz, self.most)
        if np.linalg.norm(place - camera) > min(CLOSE * reach / cloud.scale, cloud.extent.max()):
            if self._detail:
                self._detail = None
                self._show(overview)
        elif not self._covers(xyz):
            self._detail = xyz, reach, cloud.complete
            self._show(overview.with_detail(xyz, reach, self.most))

    def visit(self, place: np.ndarray, camera: np.ndarray) -> int:
        """Choose from where to see it. Returns the cut, in percent, which bares it if need be."""
        self.cut(1)
        self.follow(place + np.array([0, 0, 1e-3]), place)
        radius, extent, percent = self.picture.radii[1], self.cloud.extent, 100
        distance = min(VISIT * radius, extent.max() / 2 or 1)
        self.camera, hiding = viewpoint(place, camera, distance, self.picture.points, radius)
        if hiding > HIDDEN and extent[2]:  # as under a ceiling or a canopy
            percent = int(np.clip(np.ceil(100 * (place[2] + radius) / extent[2] + 50), 0, 100))
            self.cut(percent / 100)
            self.camera, _ = viewpoint(place, camera, distance, self.picture.points, radius)
        return percent

    def point_at(self, ray: Ray) -> tuple[float, float, float] | None:
        """Its coordinates in the file."""
        row = self._pick(ray)
        return None if row is None else tuple(self.picture.records["xyz"][row].tolist())

    def click_at(self, ray: Ray) -> Click | None:
        row, limit = self._pick(ray), np.inf
        if row is not None:
            limit = float(np.linalg.norm(self.picture.points[row] - ray.origin))
        found = pick_ball(ray, *self.marks(), limit)
        return None if found is None else self.clicks[found]

    def marks(self) -> tuple[np.ndarray, np.ndarray]:
        """The (K, 3) centres of the clicks' balls, and their radii; 0 for a hidden one."""
        places = self.cloud.local(np.reshape([click.xyz for click in self.clicks], (-1, 3)))
        back = self.camera - places
        distances = np.linalg.norm(back, axis=1, keepdims=True).clip(1e-6)
        radii, point = MARK * distances, self.size * self.picture.radii[1]
        # One size on the screen, and a little before its point, whose neighbours would bury it.
        centres = places + back * np.minimum((1.5 * radii + 2 * point) / distances, 0.5)
        return centres, radii[:, 0] * (places[:, 2] <= self.height)

    def labels(self, classes: Classes) -> np.ndarray:  # (K,) of the clicks
        found = {name: classes.index(name) for name in {click.name for click in self.clicks}}
        labels = (found[click.name] for click in self.clicks)
        return np.array([UNLABELLED if each is None else each for each in labels], np.int16)

    def spread(self, classes: Classes) -> np.ndarray:  # (n,)
        """The class that training gives each point that is shown."""
        superpoints, shown = self.opened.superpoints, self.picture.records["index"]
        if superpoints is None or not self.cloud.complete:
            return np.full(len(shown), UNLABELLED)
        points, labels = [self.cloud.nearest(c.xyz) for c in self.clicks], self.labels(classes)
        known = np.array([point is not None for point in points], bool) & (labels != UNLABELLED)
        clicked = [p["index"] for p, k in zip(points, known, strict=True) if k and p is not None]
        ids = superpoints[np.append(shown, clicked).astype(np.int64)]
        rows = len(shown) + np.arange(len(clicked))
        return spread_clicks(ids, ids, rows, labels[known], None).spread[: len(shown)]

    def painting(self, by: str, classes: Classes) -> Painting:
        """In bytes, with the spread of the clicks on top."""
        answers = self.opened.answers
        state = self.picture, by, classes, self.opened.answered
        if self._painted is None or self._painted[0] != state:
            painting = self.picture.paint(by, classes, self.opened.superpoints, answers)
            lit = painting.colours if by == "RGB" else painting.colours * self.picture.light
            self._painted = state, painting._replace(colours=_bytes(lit))
        painting = self._painted[1]
        if by in ("Superpoint", "Confidence"):
            return painting
        colours, spread = painting.colours.copy(), self.spread(classes)
        rows = np.flatnonzero(spread != UNLABELLED)
        colours[rows] = _bytes(class_colours(classes)[spread[rows]] * self.picture.light[rows])
        return painting._replace(colours=colours)

    def _covers(self, xyz: np.ndarray) -> bool:
        if self._detail is None:
            return False
        middle, reach, complete = self._detail
        return complete == self.cloud.complete and np.abs(xyz - middle)[:2].max() < reach / 3

    def _show(self, picture: Picture) -> None:
        self._uncut = picture
        self.picture = picture.below(self.height) if self.height < np.inf else picture

    def _pick(self, ray: Ray) -> int | None:
        return pick(ray, self.picture.points, self.size * self.picture.each_radius())


def _bytes(colours: np.ndarray) -> np.ndarray:
    return (255 * colours).round().astype(np.uint8)
