"""A Slurm cluster of one node on the loopback address, from Debian's slurm-wlm and munge."""

import getpass
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager

from proving import wait_for

CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/pgid
TaskPlugin=task/none
AccountingStorageType=accounting_storage/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MinJobAge=3600
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs={cores} RealMemory=16000 Gres=gpu:1
PartitionName=plain Nodes=ALL Default=YES MaxTime=INFINITE State=UP
PartitionName=fast Nodes=ALL MaxTime=INFINITE State=UP
"""


def ask(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


@contextmanager
def cluster(folder, cores):
    """Run the daemons, with all their files in `folder`. Its GPU is only a count in Slurm."""
    host = socket.gethostname().split(".")[0]
    assert socket.gethostbyname(host).startswith("127."), "Slurm would listen beyond loopback"
    for name in ("state", "spool"):
        (folder / name).mkdir(parents=True)
    (folder / "munge.key").touch(0o600)
    (folder / "munge.key").write_bytes(os.urandom(128))
    ports = [_free_port(), _free_port()]
    known = {"host": host, "ports": ports, "user": getpass.getuser(), "folder": folder}
    (folder / "slurm.conf").write_text(CONFIGURATION.format(**known, cores=cores))
    (folder / "gres.conf").write_text("Name=gpu File=/dev/zero\n")
    os.environ["SLURM_CONF"] = str(folder / "slurm.conf")
    # The executor drops that variable before it calls srun, which would then look in /etc.
    (folder / "srun").write_text(
        f'#!/bin/sh\nSLURM_CONF={folder}/slurm.conf exec {shutil.which("srun")} "$@"\n'
    )
    (folder / "srun").chmod(0o700)
    os.environ["PATH"] = f"{folder}:{os.environ['PATH']}"
    files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
    munge = [f"--{option}={folder}/munge.{ending}" for option, ending in files.items()]
    with ExitStack() as daemons:
        daemons.enter_context(_running(folder, "munged", "--foreground", "--force", *munge))
        wait_for((folder / "munge.socket").exists, 20)
        for name in ("slurmctld", "slurmd"):
            daemons.enter_context(_running(folder, name, "-D"))
        wait_for(lambda: ask("sinfo", "--noheader", "--format=%t").startswith("idle"), 60)
        try:
            yield
        finally:
            if jobs := ask("squeue", "--noheader", "--format=%i").split():
                ask("scancel", *jobs)
                wait_for(lambda: not ask("squeue", "--noheader"))


@contextmanager
def _running(folder, name, *options):
    log = folder / f"{name}.log"
    with log.open("w") as file, subprocess.Popen([name, *options], stdout=file, stderr=file) as own:
        try:
            yield
        except Exception as error:
            error.add_note(f"{name} said: {log.read_text()[-400:]}")
            raise
        finally:
            own.terminate()


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
