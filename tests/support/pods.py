"""The cgroups and log links that kubelet creates, for the pod shop/cart-1 or for many."""

import random
import uuid

from support.exporter import LOADS
from support.loads import run_load

POD_UID = "6f1c2b9e-1111-4222-8333-abcdefabcdef"


def add_container(cgroups, id_digit):
    return cgroups.make_child(f"kubepods/burstable/pod{POD_UID}/{id_digit * 64}")


def link_container(log_directory, id_digit, name):
    link = log_directory / f"cart-1_shop_{name}-{id_digit * 64}.log"
    link.symlink_to(f"/var/log/pods/shop_cart-1_{POD_UID}/{name}/0.log")


def make_pods(cgroups, directory, count):
    """Makes pods of one container, with their links in directory/logs. directory/INDEX links to
    each container's cgroup."""
    generator = random.Random(1)
    (directory / "logs").mkdir(exist_ok=True)
    (directory / "home").symlink_to(cgroups.make_child("home"))
    for index in range(count):
        uid, container_id = uuid.UUID(bytes=generator.randbytes(16)), generator.randbytes(32).hex()
        namespace, container = f"team-{index % 12}", f"service-{index % 150}"
        pod = f"{container}-{index % 150 * 7919 << 16:010x}-{generator.randbytes(3).hex()[:5]}"
        cgroup = cgroups.make_child(f"kubepods/burstable/pod{uid}/{container_id}")
        (directory / str(index)).symlink_to(cgroup)
        link = directory / f"logs/{pod}_{namespace}_{container}-{container_id}.log"
        link.symlink_to(f"/var/log/pods/{namespace}_{pod}_{uid}/{container}/0.log")


def run_in_pods(directory, count):
    """Takes three page faults in each container of make_pods()."""
    run_load(directory, count, 3, "keep", program=LOADS / "attribution/churn")
