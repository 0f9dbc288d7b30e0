from shapecrawl_schemas.topics import TOPICS


def test_the_manual_lists_every_topic_with_its_key_and_event(pytestconfig):
    page = (pytestconfig.rootpath / "docs/reference/topics.md").read_text()
    for topic in TOPICS.values():
        assert f"| `{topic.name}` | {topic.key} | `{topic.event.__name__}` |" in page
