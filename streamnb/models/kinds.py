"""From the name of a kind to its model."""

from streamnb.config.model import ModelSettings
from streamnb.models.base import Model


def build_model(settings: ModelSettings) -> Model:
    """An empty model. Only the kind in use is imported, which keeps start-up short."""
    from streamnb.models.adaptive import Adaptive

    return Adaptive(settings)
