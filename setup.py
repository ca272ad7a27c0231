"""For pip, which installs the library and the `mdskf` command without ROS. colcon builds from CMakeLists.txt."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

config_folders = sorted({path.parent for path in Path("config").rglob("*.*")})

setup(
    version=ElementTree.parse("package.xml").findtext("version"),
    packages=[
        *find_packages(include=["mdskf_ros", "mdskf_ros.*"]),
        *(".".join(("mdskf_ros", *folder.parts)) for folder in config_folders),
    ],
    package_dir={"mdskf_ros.config": "config"},
    package_data={"": ["*.csv", "*.yaml"]},
)
