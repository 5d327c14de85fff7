"""The loop: take picks for the free slots, start their jobs, and report those that end."""

import json
import logging
import subprocess
import time
import uuid
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from alloyloop.client.lab import Lab
from alloyloop.client.replies import Campaign
from alloyloop.compute.folder import JOB, STRUCTURE, JobFolder, write_whole
from alloyloop.compute.inputs import Inputs, phase_of
from alloyloop.compute.reporting import Reporter
from alloyloop.errors import BadInput, Conflict, Refusal

MAX_FAILURES_IN_A_ROW = 5
_POLL_S = 0.2  # looks only at the running jobs' files
_ASK_AGAIN_S = 60  # when the campaign gave no pick, and no job has ended since
_MODEL_WAIT_S = 5

log = logging.getLogger("alloyloop.compute")


@dataclass(frozen=True)
class Limits:
    rounds: int
    slots: int | None = None  # by default, the campaign's picks per round
    timeout_s: float | None = None
    follow_advice: bool = True


@dataclass
class Loop:
    lab: Lab
    campaign: Campaign
    work_dir: Path
    inputs: Inputs
    reporter: Reporter
    limits: Limits
    _job_count: int = 0
    _failures_in_a_row: int = 0
    _active: dict[JobFolder, subprocess.Popen[bytes] | None] = field(default_factory=dict)

    def run(self) -> str:
        """Runs until no job is left and no more may be started, and says why not."""
        if self.campaign.kind != "property" or self.campaign.spec["source"] != "computed":
            raise BadInput(f"“{self.campaign.name}” is not a campaign of computed values.")
        if not phase_of(self.campaign):
            log.warning("Jobs get no %s: it is written only for bcc, fcc and hcp.", STRUCTURE)
        self.work_dir.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self._marker("lock")).acquire(timeout=0)
        except Timeout:
            raise Conflict(f"Another alloyloop compute is using {self.work_dir}.") from None
        with lock:
            self._check_the_folder_is_ours()
            self.reporter.define_conditions()
            self._resume()
            return self._keep_slots_full()

    def _keep_slots_full(self) -> str:
        slots, ask_at = self.limits.slots or self.campaign.spec["batch_size"], 0.0
        while True:
            if self._report_ended() or not self._active:
                ask_at = 0
            free = slots - len(self._active)
            if free > 0 and time.monotonic() >= ask_at and (reason := self._fill(free)):
                if not self._active:  # or else a running job's result may yet change the answer
                    return reason
                ask_at = time.monotonic() + _ASK_AGAIN_S
            time.sleep(_POLL_S)

    def _fill(self, free: int) -> str | None:
        """Starts up to `free` jobs, or says why none may be started."""
        if self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
            return self._give_up(f"The last {self._failures_in_a_row} jobs failed. See their logs.")
        budget = self.limits.rounds * self.campaign.spec["batch_size"]
        if self._job_count >= budget:
            return f"The budget of {budget} jobs is spent. To go on, raise --rounds."
        self.campaign = self.lab.campaign(self.campaign.id)
        if self.campaign.status != "active":
            return f"The campaign is {self.campaign.status}."
        model = self.lab.get(f"/campaigns/{self.campaign.id}/findings", wait=_MODEL_WAIT_S)
        if model["status"] == "failed":
            return self._give_up(f"The campaign's model failed: {model['error']}")
        if not model["current"]:
            log.info("Waiting for the model (%s).", model["status"])
            return None
        if self.limits.follow_advice and not model["findings"]["worthwhile"]:
            return f"{model['findings']['outlook']} To go on all the same, add --ignore-advice."
        count = min(free, budget - self._job_count)
        write_whole(self._marker("request"), json.dumps([str(uuid.uuid4()), count]))
        if self._take() or not self.lab.get(f"/campaigns/{self.campaign.id}/findings")["current"]:
            return None  # if it got none, someone else was quicker
        return "The campaign has no more picks."

    def _give_up(self, reason: str) -> str:
        if not self._active:
            raise Refusal(reason)
        return reason

    def _take(self) -> int:
        """The request is written down first, so that after a crash it gets the same picks again."""
        key, count = json.loads(self._marker("request").read_text("utf-8"))
        jobs = self.lab.take_batch(self.campaign.id, count, key=key)
        for job in jobs:
            folder = JobFolder(self.work_dir / f"pick-{job.recommendation_id}")
            if not (folder.path / JOB).exists():
                self.reporter.note_conditions(folder)
                self.inputs.write(folder, job, self.campaign)
                log.info("%s: started %s.", folder.path.name, job.formula)
                self._start(folder)
        self._marker("request").unlink()
        return len(jobs)

    def _start(self, folder: JobFolder) -> None:
        self._job_count += 1
        begun = folder.is_started
        self._active[folder] = (
            None if begun else folder.start(self.inputs.command, self.limits.timeout_s)
        )

    def _resume(self) -> None:
        for job in sorted(self.work_dir.glob(f"pick-*/{JOB}")):
            self._start(JobFolder(job.parent))
        self._report_ended()
        self._failures_in_a_row = 0  # whoever started the loop again has had the chance to mend it
        if self._marker("request").exists():
            self._take()

    def _report_ended(self) -> bool:
        ended = [
            folder
            for folder, supervisor in self._active.items()
            if (supervisor.poll() is not None if supervisor else not folder.is_running)
        ]
        for folder in ended:
            succeeded = self.reporter.report(folder)
            self._failures_in_a_row = 0 if succeeded else self._failures_in_a_row + 1
            del self._active[folder]
        return bool(ended)

    def _check_the_folder_is_ours(self) -> None:
        """Picks are known by number, and another campaign's folders would get the wrong results."""
        ours, marker = f"{self.campaign.id} {self.campaign.created_at}", self._marker("campaign")
        if not marker.exists():
            write_whole(marker, ours)
        elif marker.read_text("utf-8") != ours:
            raise Conflict(f"{self.work_dir} holds another campaign's jobs. Give a new --work-dir.")

    def _marker(self, name: str) -> Path:
        return self.work_dir / ".alloyloop" / name
