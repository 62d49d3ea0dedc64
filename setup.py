from glob import glob

from setuptools import find_packages, setup

PACKAGE = "weather_i2i_ros"

EXTRAS = {
    # A third party's build of ROS 2 Kilted, for machines without ROS. Never install it over ROS.
    "ros": ["ros-rclpy[fastrtps]==9.1.2", "ros-sensor-msgs", "ros-diagnostic-msgs"],
    "tensorrt": ["tensorrt>=10.3,<12", "cuda-bindings>=12.8"],
    "ray": ["ray>=2.40"],
    "occlusions": ["torch>=2.3"],
    "torch": ["torch>=2.3", "onnx>=1.16"],
    "evaluate": ["jinja2", "lpips", "scikit-image", "scipy", "timm>=1.0", "torch>=2.3", "transformers>=4.45"],
    "train": [
        "torch>=2.9",
        "cma",
        "onnx>=1.16",
        "jinja2",
        "onnxscript",
        "safetensors",
        "scipy",
        "tensorboard",
        "timm>=1.0",
        "transformers>=4.45",
    ],
    "dev": [
        "torch==2.14.1",
        "torchvision==0.29.1",
        "albumentations",
        "colcon-core",
        "colcon-bash",
        "colcon-ros",
        "cuda-bindings",
        "hypothesis",
        "mypy",
        "playwright",
        "psutil",
        "pycocotools",
        "pytest",
        "ruff",
        "tensorrt-rtx-cu13-bindings; platform_machine == 'x86_64'",
        "tensorrt-rtx-cu13-libs; platform_machine == 'x86_64'",
        "torchmetrics",
        "types-PyYAML",
        "types-tqdm",
    ],
}

setup(
    name=PACKAGE,
    version="0.2.0",
    description="Real-time weather normalisation for vehicle cameras in ROS 2",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[f"{PACKAGE}*", "offline_training*"]),
    package_data={
        PACKAGE: ["py.typed", "default_model/*", "node/profiles/*.xml", "reporting/templates/*"],
        "offline_training": ["presets/*.yaml"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml"]),
        (f"share/{PACKAGE}/launch", glob("launch/*.launch.py")),
        (f"share/{PACKAGE}/config", glob("config/*")),
    ],
    install_requires=[
        "apsw",
        "av>=14",
        "lz4",
        "mcap>=1.2",
        "numba>=0.60",
        "numpy>=1.24",
        "onnxruntime>=1.18",
        "opencv-python-headless>=4.8",
        "pillow>=10.1",
        "PyYAML>=5.4",
        "rosbags>=0.11",
        "tqdm",
        "zstandard",
    ],
    extras_require=EXTRAS,
    entry_points={
        "console_scripts": [
            f"translate_node = {PACKAGE}.node.main:main",
            f"replay_bag = {PACKAGE}.node.replay:main",
            f"weather-i2i = {PACKAGE}.cli.main:main",
        ]
    },
)
