"""Installs configs/ as data inside the pointmatch package. The metadata is in pyproject.toml."""

from setuptools import find_packages, setup

setup(
    packages=[
        *find_packages(include=["pointmatch*", "backbones*", "augment*"]),
        "pointmatch.configs",
    ],
    package_dir={"pointmatch.configs": "configs"},
    package_data={"pointmatch": ["py.typed"], "pointmatch.configs": ["*.yaml", "sweeps/*.yaml"]},
)
