"""One browser tab. A thread takes its events in order, and then draws whatever has changed."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np
from viser import ClientHandle, SceneClickEvent

from pointmatch.labelling.page import texts
from pointmatch.labelling.page.desk import Desk
from pointmatch.labelling.page.jobs import Guess
from pointmatch.labelling.page.panel import Panel
from pointmatch.labelling.page.picking import Ray
from pointmatch.labelling.page.picture import colourings
from pointmatch.labelling.page.screen import Screen
from pointmatch.labelling.page.session import Session
from pointmatch.labelling.page.stage import Stage
from pointmatch.labelling.page.view import View
from pointmatch.labelling.page.worker import cause_of
from pointmatch.viz.colours import class_colours

POLL = 0.25  # seconds between looks at the files and the jobs, and until a camera is at rest
SKETCHY = 2  # seconds that the browser has for a first picture, before all other work


class Tab:
    def __init__(self, client: ClientHandle, session: Session) -> None:
        self.client, self.session, self.desk = client, session, Desk(session)
        self.view: View | None = None
        self.screen = Screen()
        self.said, self.failed, self.closed = "", False, False
        self._events: SimpleQueue[Callable[[], Any]] = SimpleQueue()
        self._drawn: dict[str, object] = {}
        self._ended, self._settled = session.ended, 0.0
        self._awaited = True  # whether the next prediction is to be shown
        self.stage, self.panel = Stage(client), Panel(client.gui, self)
        modifiers: list[Any] = [None, "shift", "alt"]
        for key, act in zip(modifiers, (self.label, self.delete, self.centre), strict=True):
            aimed = self.queued(partial(self._aimed, act), lambda: self.screen.view)
            client.scene.on_click(modifier=key)(aimed)

    def queued(self, act: Callable[..., Any], *stamps: Callable[[], Any]) -> Any:
        """`act` gets the event, and what the stamps returned when it came."""

        async def callback(event: Any) -> None:  # viser's threads would lose the order
            if event.client is not None:  # else the value was set from here
                self._events.put(partial(act, event, *(stamp() for stamp in stamps)))

        return callback

    def run(self, scan: str) -> None:
        self._events.put(partial(self.open, scan))
        while not self.closed:
            try:
                with suppress(Empty):
                    act = self._events.get(timeout=POLL)
                    self.said, self.failed = act() or "", False
                guess = self.desk.advance()
            except Exception as error:
                self.said, self.failed, guess = cause_of(error), True, None
            try:
                self._refresh(guess)
                self.panel.banner.content = texts.banner(self.desk, self.said, self.failed)
            except Exception as error:  # shown only while it lasts, as for a broken click file
                self.panel.banner.content = texts.banner(self.desk, cause_of(error), True)

    def open(self, name: str) -> None:
        self.desk.dismiss()
        self.panel.banner.content = texts.banner(self.desk, f"Reading {name}…", False)
        try:
            self.desk.open(name)
        finally:
            self.panel.show_scan()

    def train(self) -> None:
        self.session.train(self.panel.anew.value)
        self.panel.anew.value, self._awaited = False, True
        self._drawn["answers"] = self.desk.opened and self.desk.opened.answered

    def label(self, view: View, ray: Ray) -> str:
        self.desk.dismiss()
        xyz = click.xyz if (click := view.click_at(ray)) else view.point_at(ray)
        return self.desk.label(xyz) if xyz else "There is no point under the cursor."

    def delete(self, view: View, ray: Ray) -> str:
        click = view.click_at(ray)
        return self.desk.delete(click) if click else "There is no mark under the cursor."

    def centre(self, view: View, ray: Ray) -> None:
        if xyz := view.point_at(ray):
            place = view.cloud.local(np.array(xyz))
            self.stage.move((ray.origin + place) / 2, place)

    def _aimed(
        self, act: Callable[[View, Ray], str | None], event: SceneClickEvent, seen: View | None
    ) -> str | None:
        if seen is None or seen.opened is not self.desk.opened:
            return "That click came before the scan was shown, and was left out."
        return act(seen, Ray(np.array(event.ray_origin), np.array(event.ray_direction)))

    def _changed(self, part: str, state: object) -> bool:
        changed, self._drawn[part] = self._drawn.get(part) != state, state
        return changed

    def _refresh(self, guess: Guess | None) -> None:
        opened, panel, job = self.desk.opened, self.panel, self.session.job
        if self._ended != (ended := self.session.ended) and not job.running:
            self._ended, self.failed = ended, bool(job.error)
            self.said = job.error or self.session.state
        if opened is None:
            return panel.show(())
        predicted = opened.answers is not None
        known = colourings(opened.cloud, opened.superpoints is not None, predicted)
        if self.view is None or self.view.opened is not opened:
            self._enter(known)
        view, camera = self.view, self.client.camera
        assert view is not None
        view.size, view.clicks = panel.size.value, self.desk.book.clicks()[opened.name]
        if self._changed("cut", panel.cut.value):
            view.cut(panel.cut.value / 100)
        if guess:
            place = view.cloud.local(np.array(guess.xyz))
            panel.cut.value = view.visit(place, camera.position)
            self.stage.move(view.camera, place)
        settled = time.time() >= self._settled
        resting = settled and time.time() - camera.update_timestamp > POLL and self._events.empty()
        if resting and self._changed("camera", (camera.update_timestamp, view.cloud.complete)):
            view.follow(camera.position, camera.look_at)
        self._draw_marks(view)
        panel.show(known)
        if self._changed("answers", opened.answered) and predicted and self._awaited:
            panel.colour.value, self._awaited = "Prediction", False
        if self._events.empty():
            self._draw_points(view)
            self.screen.show(view, self.desk.guess)
        if settled:
            self.session.keep_up(opened)

    def _enter(self, known: list[str]) -> None:
        opened, panel = self.desk.opened, self.panel
        assert opened is not None
        self._awaited = self.view is None or panel.colour.value == "Prediction"
        if self.view is None or panel.colour.value not in known:
            panel.colour.options, panel.colour.value = known, known[0]
        self.view, self._drawn = View(opened), {}
        self._settled = time.time() + SKETCHY * (len(opened.sketch.points) < opened.cloud.count)
        panel.show_scan()
        self.stage.move(self.view.camera, np.zeros(3), flying=False)

    def _draw_marks(self, view: View) -> None:
        classes, guess = self.desk.book.classes(), self.desk.guess
        sizes = tuple(view.camera), view.size, view.height, view.picture.radii
        if self._changed("marks", (view.clicks, classes, sizes)):
            colours = class_colours(classes)[view.labels(classes)]
            self.stage.draw_balls("marks", *view.marks(), colours)
            self.client.flush()
        if self._changed("pointer", (guess, sizes)):
            self.stage.draw_pointer(
                view.camera, view.cloud.local(np.array(guess.xyz)) if guess else None
            )

    def _draw_points(self, view: View) -> None:
        opened, classes, by = view.opened, self.desk.book.classes(), self.panel.colour.value
        found = opened.superpoints is None, opened.answered, opened.cloud.complete
        state = view.picture, view.size, view.clicks, classes, by, found
        if self._changed("points", state):
            painting = view.painting(by, classes)
            self.stage.draw_points(view, painting.colours)
            self.panel.legend.content = texts.legend(by, painting.scale, view.picture)
