"""Running networks in OpenVINO, the engine for CPUs."""
