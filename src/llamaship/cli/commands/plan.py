"""`llamaship plan`."""

import contextlib
import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from llamaship.ci import github
from llamaship.ci.estimates import ALLOWED, LIMIT
from llamaship.ci.models import write_models
from llamaship.ci.plan import Planned, by_stage, plan, with_possible_tools, write_pins
from llamaship.cli.options import add_matrix, add_set, project_of
from llamaship.cli.terminal import say, table, user_cache
from llamaship.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    add_matrix(parser)
    add_set(parser)
    text = "the label of a Linux runner with a GPU, for the gate"
    parser.add_argument("--gpu-runner", default="", metavar="LABEL", help=text)
    parser.add_argument("--pins", type=Path, metavar="DIR", help="write the jobs' pins there")
    parser.add_argument("--commit", default="", help="put this llama.cpp commit into those pins")
    text = "download the gate's models into this folder, for the jobs' HF_HUB_CACHE"
    parser.add_argument("--models", type=Path, metavar="DIR", help=text)


def run(options: Namespace) -> None:
    project = project_of(options)
    full = options.set == "full"
    if full:
        project = with_possible_tools(project, user_cache())
    planned = plan(project, full=full, gpu_runner=options.gpu_runner.strip())
    jobs = by_stage(planned)
    if options.pins:
        write_pins(project, options.pins, options.commit.strip(), user_cache(), full=full)
    elif options.commit:
        raise InputError("--commit needs --pins, the folder that gets the changed pins")
    if options.models:
        write_models(project, options.models)
    github.set_outputs({stage: json.dumps(listed) for stage, listed in jobs.items()})
    print(json.dumps(jobs, indent=2))
    with contextlib.redirect_stdout(sys.stderr):
        _show_estimates(planned)


def _show_estimates(planned: list[Planned]) -> None:
    header = "job", f"minutes, of {LIMIT.minutes}", f"GB of disk, of {LIMIT.gigabytes}"
    table(header, ((j.title, f"{j.cost.minutes:.0f}", f"{j.cost.gigabytes:.1f}") for j in planned))
    for job in planned:
        if job.cost.minutes > ALLOWED.minutes or job.cost.gigabytes > ALLOWED.gigabytes:
            say(f"{job.title} leaves less than a third to spare on GitHub's own runners")
    minutes = sum(job.cost.minutes for job in planned)
    say(f"In all: {len(planned)} jobs and about {minutes:,.0f} minutes")
