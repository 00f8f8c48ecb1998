"""`shiftmon demo`"""

from pathlib import Path
from typing import Annotated

import typer


def demo(
    folder: Annotated[
        Path, typer.Option("--dir", metavar="DIR", help="Where the data, state and report go.")
    ] = Path("shiftmon-demo"),
    serve: Annotated[bool, typer.Option("--serve", help="Keep the gauges and the MLflow UI up.")] = False,
    metrics_port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Port of the gauges. By default 9465, if it is free.")
    ] = None,
    mlflow_port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Port of MLflow. By default 5000, if it is free.")
    ] = None,
) -> None:
    """Run the real monitor on a simulated loan book."""
    from shiftmon.demo.tour import run_demo

    run_demo(folder, serve, metrics_port, mlflow_port)
