"""The parameters that each model refuses."""

from .catalog import EFFORTS, Model
from .request import ParsedRequest
from .schema import check_choice, check_fields
from .wire import ApiError


def check_parameters(request: ParsedRequest) -> None:
    _check_max_tokens(request)
    _check_thinking_mode(request)
    _check_effort(request)
    _check_tool_choice(request)
    edits = (request.body.get("context_management") or {}).get("edits") or ()
    if not request.thinks and any(edit["type"] == "clear_thinking_20251015" for edit in edits):
        raise ApiError(
            "`clear_thinking_20251015` strategy requires `thinking` to be enabled or adaptive"
        )


def _check_max_tokens(request: ParsedRequest) -> None:
    wanted, model = request.body.get("max_tokens", 1), request.model
    if wanted < 1:
        raise ApiError("max_tokens: Input should be greater than or equal to 1")
    if wanted > model.max_output:
        raise ApiError(
            f"max_tokens: {wanted} > {model.max_output}, which is the maximum allowed number "
            f"of output tokens for {model.id}"
        )


def _check_thinking_mode(request: ParsedRequest) -> None:
    mode = request.thinking["type"]
    if mode not in request.model.modes:
        raise ApiError(_unsupported(mode, request.model))
    if mode == "enabled":
        budget = request.thinking["budget_tokens"]
        if budget < 1024:
            raise ApiError(
                "thinking.enabled.budget_tokens: Input should be greater than or equal to 1024"
            )
        if budget >= request.body.get("max_tokens", budget + 1):
            raise ApiError("`max_tokens` must be greater than `thinking.budget_tokens`.")


def _unsupported(mode: str, model: Model) -> str:
    if mode == "adaptive":
        return "adaptive thinking is not supported on this model"
    if mode == "disabled" and "between_tools" in model.modes:
        return (
            'To turn thinking off on this model, send "thinking": {"type": "between_tools"} '
            'instead of {"type": "disabled"}. The model does not think before responding. '
            "The short updates it writes between tool calls come back as thinking blocks."
        )
    refusal = f'"thinking.type.{mode}" is not supported for this model.'
    if mode == "between_tools":
        return refusal
    return (
        f'{refusal} Use "thinking.type.adaptive" and "output_config.effort" '
        "to control thinking behavior."
    )


def _check_effort(request: ParsedRequest) -> None:
    model, effort = request.model, request.effort
    _check_level("output_config.effort", effort, model)
    capped = not request.thinks and (model.bound or model.name == "opus-5")
    if capped and effort in ("xhigh", "max"):
        raise ApiError(
            f"output_config.effort '{effort}' is not supported when thinking is disabled on this "
            "model. Use effort 'high' or below, or enable thinking."
        )
    before = effort or ("medium" if model.name == "haiku-5-5" else "high")
    for index, message in enumerate(request.body["messages"]):
        if not (wanted := (message.get("output_config") or {}).get("effort")):
            continue
        if not model.takes_turn_effort:
            raise ApiError(
                "output_config.effort requires a model that supports per-turn effort; "
                "this model does not"
            )
        _check_level(f"messages.{index}.output_config.effort", wanted, model)
        if capped and wanted != before:
            raise ApiError(
                f"messages.{index}: output_config.effort '{wanted}' differs from the '{before}' "
                "in effect before it; effort cannot change when thinking is disabled on this "
                f"model. Use effort '{before}', or enable thinking."
            )


def _check_level(path: str, effort: str | None, model: Model) -> None:
    check_choice(path, effort, EFFORTS)
    if effort and not model.efforts:
        raise ApiError("This model does not support the effort parameter.")
    if effort and effort not in model.efforts:
        raise ApiError(
            f"This model does not support effort level '{effort}'. "
            f"Supported levels: {', '.join(sorted(model.efforts))}."
        )


def _check_tool_choice(request: ParsedRequest) -> None:
    if (choice := request.body.get("tool_choice")) is None:
        return
    check_fields(
        "tool_choice", choice, {"type": str, "name?": str, "disable_parallel_tool_use?": bool}
    )
    check_choice("tool_choice.type", choice["type"], ("auto", "any", "tool", "none"))
    if choice["type"] in ("auto", "none"):
        return
    if request.model.bound and request.model.line != "haiku":
        raise ApiError('tool_choice: type "tool" and "any" are not supported for this model.')
    if request.thinking["type"] == "enabled":
        raise ApiError("Thinking may not be enabled when tool_choice forces tool use.")
