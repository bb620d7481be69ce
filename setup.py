"""The package layout, kept here because catkin reads it from this file. See pyproject.toml."""

from setuptools import find_packages, setup

setup(
    version="0.1.0",
    packages=find_packages("src"),
    package_dir={"": "src"},
    package_data={"": ["*.*", "share/*/*", "share/*/*/*"]},
)
