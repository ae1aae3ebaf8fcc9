"""Three ways to offer a model its tools, and the choice between them."""

from collections.abc import Sequence

from executor.agent.dialects.guided import Guided
from executor.agent.dialects.native import Dialect
from executor.agent.dialects.prompted import Prompted
from executor.models.base import ModelInfo
from executor.tool_spec import ToolSpec

# Below this size a model mostly fails at the protocol, whatever its template offers.
_SMALL_PARAMETERS = 4e9
_DIALECTS = {"native": Dialect, "prompted": Prompted, "guided": Guided}


def choose_dialect(setting: str, model: ModelInfo, specs: Sequence[ToolSpec]) -> Dialect:
    if setting == "none" or not specs:
        return Dialect(())
    if setting != "auto":
        return _DIALECTS[setting](specs)
    if model.parameters and model.parameters < _SMALL_PARAMETERS:
        return Guided(specs)
    return Dialect(specs) if model.native_calls else Prompted(specs)
