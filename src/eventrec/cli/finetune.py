"""eventrec finetune"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

import eventrec
from eventrec.cli import options
from eventrec.cli.running import runs_networks
from eventrec.cli.show import finish, show_evaluation
from eventrec.files import new_folder
from eventrec.inference.options import RunKeywords
from eventrec.terminal import log, shell_words


@runs_networks
def finetune(
    backbone: Annotated[str, options.pick("backbone", "The network to start from.")],
    data: options.Data = None,
    dataset: options.Dataset = None,
    schedule: Annotated[
        Literal["auto", "paper"] | None,
        Option(help="auto scales to the number of photos; paper is 12,000 steps of 256."),
    ] = None,
    steps: Annotated[int | None, Option(metavar="N", help="Instead of the schedule's.")] = None,
    batch: Annotated[int | None, Option(metavar="N", help="Instead of the schedule's.")] = None,
    freeze: Annotated[
        str | None, Option(metavar="LAYER", help="Leave this layer and all below it as they are.")
    ] = None,
    settings: options.Settings = None,
    shots: options.Shots = None,
    seed: options.Seed = 0,
    output: Annotated[
        Path | None,
        Option("--output", "--out", metavar="FILE", help="By default in a new folder under runs/."),
    ] = None,
    force: options.Force = False,
    strict: options.Strict = False,
    *,
    running: RunKeywords,
) -> None:
    """Fine-tune a network on labelled photos, into a file that --backbone takes."""
    flags = {"schedule": schedule, "steps": steps, "batch": batch, "freeze": freeze}
    output = output or new_folder()
    output = output if output.suffix else output / "finetuned.safetensors"
    result = eventrec.finetune(
        options.labelled_set(data, dataset),
        backbone,
        output,
        settings=options.parse_settings(settings, **{f"finetune.{k}": v for k, v in flags.items()}),
        force=force,
        shots=shots,
        seed=seed,
        **running,
    )
    show_evaluation(result)
    log.info("Next: eventrec run DATA --backbone %s", shell_words(output))
    finish(result.left_out, strict)
