from shapecrawl_indexer.focused.classifier import train
from shapecrawl_schemas.crawls import MAX_CLASSIFIER_TERMS, CrawlSettings
from shapecrawl_web.relevance import Subject

BANNER = "Welcome to the almanac, printed weekly. "


def subject(classifier, **settings):
    return Subject(CrawlSettings(like=["http://a.test/"], **settings), classifier)


def test_what_every_page_says_is_not_learned_and_kin_in_the_sample_do_no_harm():
    sample = ["hull mast anchor", "flour sugar oven", "engine wheel brake", "feather beak egg"]
    learned = train(
        [BANNER + "feather wing nest", BANNER + "wing beak nest"], [BANNER + one for one in sample]
    )
    birds = subject(learned)
    assert birds.accepts(birds.read(BANNER + "a nest of feathers, and wings"))
    assert not birds.accepts(birds.read(BANNER + "violin"))


def test_all_asks_for_the_topic_and_the_likeness_and_any_for_either():
    learned = train(["feather wing nest"], ["hull mast anchor"])
    for match, verdicts in (("all", [True, False, False]), ("any", [True, True, True])):
        both = subject(learned, topic="red", match=match)
        assert [both.accepts(both.read(text)) for text in ("red wing", "red mast", "wing")] == verdicts


def test_the_model_is_bounded_and_empty_without_words():
    assert len(train([" ".join(f"w{n}" for n in range(3000))], []).weights) == MAX_CLASSIFIER_TERMS
    assert not train(["", "12 the"], ["hull"]).weights
    assert train(["hull"], ["hull"]).threshold > 0
