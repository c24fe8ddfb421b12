"""What one sheet holds of one series."""

from dataclasses import dataclass, replace

from imhoff.plant_files.cells import Cells
from imhoff.plant_files.stamps import Stamps
from imhoff_edge.arrays import Ints


@dataclass(frozen=True, eq=False)
class Piece:
    """In the order of the sheet's rows. The columns of a wide table share one `Stamps`."""

    name: str
    unit: str
    label: str
    title: str
    stamps: Stamps
    cells: Cells
    reported: Stamps | None = None
    sampled_from: Stamps | None = None

    def __getitem__(self, rows: Ints) -> "Piece":
        return replace(
            self,
            stamps=self.stamps[rows],
            cells=self.cells[rows],
            reported=self.reported and self.reported[rows],
            sampled_from=self.sampled_from and self.sampled_from[rows],
        )
