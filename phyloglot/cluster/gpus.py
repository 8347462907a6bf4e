"""Whether a worker can use the GPU that Ray gave it."""

from phyloglot.errors import PhyloglotError

OLDEST_DRIVERS = {"12": 525, "13": 580}  # NVIDIA's, for each major version of CUDA


def require_gpu() -> None:
    """Ray counts any card that the driver lists, whereas torch falls back to the CPU if it cannot use one."""
    import ray.util
    import torch
    from ray.air._internal.torch_utils import get_devices

    try:
        torch.cuda.init()
        (torch.ones(1, device=get_devices()[0]) + 1).item()  # a card that is too old fails only once it computes
    except (AssertionError, RuntimeError) as error:  # a torch without CUDA raises the first
        reason = str(error).strip().partition("\n")[0]
        raise PhyloglotError(
            f"A worker on {ray.util.get_node_ip_address()} was given a GPU, but torch cannot use it: {reason}\n"
            f"torch {torch.__version__} {_needs(torch.version.cuda)}.\n"
            "To work on CPUs instead, give --gpus 0, or put `cluster: {gpus: 0}` in the study. "
            'Without a cluster, CUDA_VISIBLE_DEVICES="" does that for any command.'
        ) from error


def _needs(cuda: str | None) -> str:
    if not cuda:
        return "was built without CUDA. Install a build that has it"
    oldest = OLDEST_DRIVERS.get(cuda.partition(".")[0])
    driver = f"NVIDIA's driver {oldest} or later" if oldest else "an NVIDIA driver for that version"
    return f"was built for CUDA {cuda}. It needs {driver}, and a card that this build supports: see `nvidia-smi`"
