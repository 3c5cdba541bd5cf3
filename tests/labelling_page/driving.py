"""Waiting for the server, and aiming at a point in the real page."""

import time

import numpy as np

TINY = """
base: scans.yaml
model: {init_args: {widths: [8, 16], lr: 0.02}}
data: {init_args: {crop_points: 1000, batch_size: 2}}
trainer: {max_steps: 30, accelerator: cpu}
"""


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def pixel_of(page, tab, xyz):
    from viser.transforms import SO3

    camera, box = tab.client.camera, page.locator("canvas").first.bounding_box()
    x, y, z = SO3(camera.wxyz).inverse() @ (tab.view.cloud.local(np.array(xyz)) - camera.position)
    scale = box["height"] / 2 / np.tan(camera.fov / 2) / z
    return box["x"] + box["width"] / 2 + scale * x, box["y"] + box["height"] / 2 + scale * y
