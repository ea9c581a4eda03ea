"""eventrec learn"""

import eventrec
from eventrec.cli import options
from eventrec.cli.running import runs_networks
from eventrec.cli.show import finish, show_evaluation
from eventrec.files import new_folder
from eventrec.inference.options import RunKeywords
from eventrec.terminal import log, shell_words


@runs_networks
def learn(
    labels: options.LabelList = None,
    labels_file: options.LabelsFile = None,
    recipe: options.Recipe = None,
    backbone: options.Backbones = None,
    settings: options.Settings = None,
    seed: options.Seed = 0,
    library: options.LibraryFile = None,
    out: options.Out = None,
    force: options.Force = False,
    strict: options.Strict = False,
    *,
    running: RunKeywords,
) -> None:
    """Fit a model on the library's answers: of --labels, or of every event that it knows."""
    made = eventrec.make_recipe(
        recipe or "default", backbone=backbone or (), settings=options.parse_settings(settings)
    )
    names, out = options.parse_labels(labels, labels_file), out or new_folder()
    done = eventrec.learn(names, made, library=library, out=out, force=force, seed=seed, **running)
    if done.evaluation:
        show_evaluation(done.evaluation)
    else:
        log.warning("There are no figures, since no answer gives a photo of these events.")
    log.info("Saved the model in %s.", out)
    log.info("Next: eventrec suggest --model %s", shell_words(out))
    finish(done.left_out, strict)
