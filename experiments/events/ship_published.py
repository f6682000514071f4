"""Write the files of evfast, arcstar and evharris. `fastgen generate` then writes their C."""

from pathlib import Path

from fastgen.events.published import published

for design in published():
    design.save(Path(__file__).parents[2] / "generated" / "events" / f"{design.name}.json")
