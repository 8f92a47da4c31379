"""`sobolab new`: create a study from the template."""

from argparse import ArgumentParser, Namespace

# The template's directory under examples/, and the placeholder for the study name in its files.
_TEMPLATE_NAME = "my_study"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="letters, digits and _")
    parser.epilog = "Writes studies/NAME/, a small runnable study to use as a starting point."


def run_command(arguments: Namespace) -> int:
    from sobolab.artifacts.atomic import write_text
    from sobolab.home import HOME
    from sobolab.pipeline.config import RULES_FILE, USER_STUDIES_DIRECTORY, validate_study_name

    validate_study_name(name := arguments.name)
    if (study_directory := USER_STUDIES_DIRECTORY / name).exists():
        raise ValueError(f"{study_directory} already exists: choose another name, or move it")
    # Studies are discovered by RULES_FILE, so write it last.
    template_directory = HOME / "examples" / _TEMPLATE_NAME
    for source in (*template_directory.glob("*.py"), template_directory / RULES_FILE):
        write_text(
            study_directory / source.name, source.read_text("utf-8").replace(_TEMPLATE_NAME, name)
        )
    print(
        f"Wrote {study_directory}/. Start reading at {RULES_FILE}. To run it:\n\n"
        f"    sobolab run --cores 2 --config run={name} studies={name}\n\n"
        f"Then open reports/{name}/index.html. To run it with the others, add {name} to `studies` "
        "in config/config.yaml."
    )
    return 0
