import sys
from glob import glob

from setuptools import find_packages, setup

PACKAGE = "weather_i2i_ros"

EXTRAS = {
    # A third party's build of ROS 2 Kilted, for machines without ROS. Never install it over ROS.
    "ros": ["ros-rclpy[fastrtps]==9.1.2", "ros-sensor-msgs", "ros-diagnostic-msgs"],
    # One or the other, as `weather-i2i doctor` says: CUDA 13 needs driver 580, and CUDA 12 driver 525.
    "tensorrt": ["tensorrt-cu13>=10.13,<12", "cuda-bindings>=13,<14", "onnx>=1.16"],
    "tensorrt-cu12": ["tensorrt-cu12>=10.3,<12", "cuda-bindings>=12.8,<13", "onnx>=1.16"],
    "ray": ["ray>=2.40"],
    "occlusions": ["torch>=2.3"],
    "torch": ["torch>=2.3", "onnx>=1.16"],
    "evaluate": [
        "jinja2",
        "lpips",
        "onnx>=1.16",
        "scikit-image>=0.24",
        "huggingface_hub",
        "timm>=1.0",
        "torch>=2.3",
        "transformers>=4.45",
    ],
    "train": [
        "torch>=2.9",
        "cma",
        "onnx>=1.16",
        "jinja2",
        "matplotlib>=3.8.4",  # `cma` imports any that it finds, and apt's is built on NumPy 1.
        "onnx2torch>=1.5.15",
        "onnxscript",
        "safetensors",
        "tensorboard",
        "huggingface_hub",
        "timm>=1.0",
        "transformers>=4.45",
    ],
    "dev": [
        "albumentations",
        "colcon-core",
        "colcon-bash",
        "colcon-ros",
        "cuda-bindings",
        "hypothesis",
        "import-linter",
        "mypy",
        "playwright",
        "psutil",
        "pycocotools",
        "pytest",
        "pytest-xdist",
        "ruff",
        "tensorrt-rtx-cu13-bindings; platform_machine == 'x86_64'",
        "tensorrt-rtx-cu13-libs; platform_machine == 'x86_64'",
        "torchmetrics",
        "torchvision",
        "types-protobuf",
        "types-PyYAML",
        "types-tqdm",
    ],
}


def commands():
    """`colcon build --symlink-install` runs `develop`, which ignores the interpreter that setup.cfg names."""
    if "develop" not in sys.argv:  # It is deprecated, and no other install may depend on it.
        return {}
    from setuptools.command.develop import develop

    class DevelopForActiveVenv(develop):
        def write_script(self, name, contents, *arguments):
            _, _, body = contents.partition("\n")
            super().write_script(name, f"#!/usr/bin/env python3\n{body}", *arguments)

    return {"develop": DevelopForActiveVenv}


setup(
    name=PACKAGE,
    version="0.3.0",
    description="Real-time weather normalisation for vehicle cameras in ROS 2",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[f"{PACKAGE}*", "offline_training*"]),
    package_data={
        PACKAGE: ["py.typed", "conditions/model/*", "default_model/*", "node/profiles/*.xml", "reporting/templates/*"],
        "offline_training": ["presets/*.yaml", "networks/fields_model/*"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml"]),
        (f"share/{PACKAGE}/launch", glob("launch/*.launch.py")),
        (f"share/{PACKAGE}/config", glob("config/*")),
    ],
    install_requires=[
        "apsw",
        "av>=17.1",  # Its FFmpeg refuses an H.265 picture whose reference is missing.
        "coverage>=7.6.1",  # Numba imports any that it finds, and dies on the one that apt installs with colcon.
        "lz4",
        "mcap>=1.2",
        "numba>=0.60",
        "numpy>=1.24",
        "onnxruntime>=1.18",
        # Older ones write out of bounds on an Arm CPU with cores switched off. Python 3.10 has no newer one.
        "onnxruntime>=1.27; platform_machine == 'aarch64' and python_version >= '3.11'",
        "opencv-python-headless>=4.8",
        "pillow>=10.1",
        "PyYAML>=5.4",
        "rosbags>=0.11,<0.12",  # Its internals are imported.
        "scipy>=1.13",  # Numba imports any that it finds, and apt's is built on NumPy 1.
        "simplejpeg>=1.8",
        "threadpoolctl>=3",
        "tqdm",
        "zlib-ng",  # Its CRC-32 is several times quicker than zlib's, which would hold MCAP back.
        "zstandard",
    ],
    extras_require=EXTRAS,
    cmdclass=commands(),
    entry_points={
        "console_scripts": [
            f"translate_node = {PACKAGE}.node.main:main",
            f"replay_bag = {PACKAGE}.node.replay:main",
            f"weather-i2i = {PACKAGE}.cli.main:main",
        ]
    },
)
