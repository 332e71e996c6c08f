"""GPUs with the faults of real ones, made of whatever Vulkan device there is by tests/fake_gpu/loader.cpp."""

import os
from collections import Counter

import pytest


class FakeGpus:
    """They have a kernel cache of their own, empty at first."""

    def __init__(self, trainer):
        self.library = trainer.program.parent / "tests/fake_gpu"
        if not (self.library / "libvulkan.so.1").exists():
            pytest.skip("the target fake_gpu is not built")
        self.log, self.cache = trainer.folder / "events.txt", trainer.folder / "cache"

    def env(self, checked=False, **faults):
        """Such as env(gpus="ab", wrong="a"). Other names than the loader's are passed as they are. Clears the log."""
        self.log.write_text("")
        env = {"LD_LIBRARY_PATH": f"{self.library}:{os.environ.get('LD_LIBRARY_PATH', '')}", "FAKE_LOG": self.log}
        env |= {"TRAINER_CACHE_DIR": self.cache, "TRAINER_SKIP_DEVICE_CHECK": int(not checked)}
        # This names no driver, but shows that one may be installed though the machine has no GPU.
        env |= {"VK_ADD_DRIVER_FILES": self.cache / "none"}
        env |= {name if name.isupper() else f"FAKE_{name.upper()}": value for name, value in faults.items()}
        return {name: str(value) for name, value in env.items()}

    def events(self):
        return Counter(self.log.read_text().splitlines())
