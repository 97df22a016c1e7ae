"""Real drivers and cards, for the stand-ins to describe."""

from dataclasses import dataclass
from pathlib import Path

CARD_MODULE = (Path(__file__).parent / "standins/card.py").read_text()
"""Source for a wheel or a workload: `is_available()`, `launch(seconds, device)`, `synchronize(device)` and so on."""


@dataclass(frozen=True)
class GpuMachine:
    name: str
    capability: str
    driver: str
    cuda: str
    gibibytes: int
    """Zero for a card that does not report its memory."""
    cards: int = 1
    slices: int = 0
    """MIG slices of each card."""
    shared: tuple[int, ...] = ()
    """The cards on which someone else has a process."""
    hot: tuple[int, ...] = ()
    hot_at_work: tuple[int, ...] = ()
    """Throttled only while a kernel runs."""
    exclusive: tuple[int, ...] = ()
    """In the compute mode that lets in one process."""
    forbidden: tuple[int, ...] = ()
    """Outside the job's control group."""
    wsl: bool = False

    @property
    def variables(self):
        major, minor = map(int, self.cuda.split("."))
        found = {"NAME": self.name, "CAPABILITY": self.capability.replace(".", ""), "DRIVER": self.driver}
        found |= {"CUDA": 1000 * major + 10 * minor, "MEMORY": self.gibibytes}
        found |= {"CARDS": self.cards, "SLICES": self.slices, "WSL": int(self.wsl)}
        for state in ("shared", "hot", "hot_at_work", "exclusive", "forbidden"):
            found[state.upper()] = ",".join(map(str, getattr(self, state)))
        return {f"STANDIN_{name}": str(value) for name, value in found.items()}


def uuid(card, mig_slice=0):
    """Slices count from 1."""
    return f"{'MIG' if mig_slice else 'GPU'}-c{card}0{mig_slice}0000-1111-2222-3333-444444444444"


V100, A100, H100 = ("Tesla V100-SXM2-16GB", "7.0"), ("NVIDIA A100-SXM4-40GB", "8.0"), ("NVIDIA H100 80GB HBM3", "9.0")
R470, R535, R570, R580 = ("470.256.02", "11.4"), ("535.104.05", "12.2"), ("570.133.20", "12.8"), ("580.95.05", "13.0")
MACHINES = {
    "V100, driver 470": GpuMachine(*V100, *R470, 16),
    "V100, driver 535": GpuMachine(*V100, *R535, 16),
    "V100, driver 580": GpuMachine(*V100, *R580, 16),
    "T4, driver 535": GpuMachine("Tesla T4", "7.5", *R535, 15),
    "A100, driver 535": GpuMachine(*A100, *R535, 40),
    "A100 in MIG slices, driver 535": GpuMachine(*A100, *R535, 40, slices=2),
    "H100, driver 535": GpuMachine(*H100, *R535, 80),
    "H100, driver 580": GpuMachine(*H100, *R580, 80),
    "4 H100, driver 580": GpuMachine(*H100, *R580, 80, cards=4),
    "B200, driver 570": GpuMachine("NVIDIA B200", "10.0", *R570, 179),
    "RTX 5090, driver 580": GpuMachine("NVIDIA GeForce RTX 5090", "12.0", *R580, 32),
    "GB10, driver 580": GpuMachine("NVIDIA GB10", "12.1", *R580, 0),
}
