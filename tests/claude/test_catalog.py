import pytest

from chat.claude.catalog import Feature, read_model

YES, NO = {"supported": True}, {"supported": False}


@pytest.mark.parametrize("capabilities", [None, {}, {"thinking": YES}, {"batch": YES}])
def test_what_a_listing_does_not_mention_follows_from_the_models_name(capabilities):
    model = read_model({"id": "claude-opus-5-6", "capabilities": capabilities})
    assert {Feature.ADAPTIVE_THINKING, Feature.IMAGES, Feature.PDFS} <= model.features
    assert "high" in model.efforts
    assert not model.has(Feature.WEB_SEARCH)


def test_what_a_listing_denies_is_not_sent():
    capabilities = {"thinking": NO, "image_input": NO, "effort": NO}
    model = read_model({"id": "claude-opus-5-6", "capabilities": capabilities})
    assert not {Feature.ADAPTIVE_THINKING, Feature.THINKING_BUDGET, Feature.IMAGES} & model.features
    assert model.efforts == ()


@pytest.mark.parametrize(
    ("listed", "limit"), [(4096, 4096), (4096.0, 4096), ("4096", 4096), (0, None), (-1, None)]
)
def test_a_limit_is_a_whole_number_however_a_gateway_lists_it(listed, limit):
    model = read_model({"id": "local", "max_tokens": listed, "max_input_tokens": listed})
    assert repr((model.context_window, model.max_output)) == repr((limit, limit or 8192))
