import math
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shapecrawl_web.languages import language_of
from shapecrawl_web.terms import Topic, fold, terms, words


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Running dogs", "run DOG"),
        ("the dog’s bones", "dog bone"),
        ("Café", "cafes"),
        (unicodedata.normalize("NFD", "crème brûlée"), "CRÈME BRULEE"),
        ("Straße", "STRASSE"),
        ("İstanbul Łódź", "istanbul lodz"),
        ("ｆｉｓｈ ﬂower", "fish flower"),
        ("butter\u00adfly", "butterfly"),
        ("black_cat-2.jpg", "black cat 2 jpg"),
        ("красный кот", "Красные коты"),
        ("ёлка", "елки"),
        ("γάτες", "ΓΑΤΑ"),
        ("ο δρόμος", "δρόμοι"),
        ("كِتَاب", "الكتاب"),
        ("שָׁלוֹם", "שלום"),
        ("किताबें", "किताब"),
        ("ﾈｺ", "ネコ"),
    ],
)
def test_forms_of_a_word_are_one_term(one, other):
    assert terms(one) == terms(other) != []


@pytest.mark.parametrize(
    ("topic", "about", "not_about"),
    [
        ("猫", "我的猫很可爱", "我的狗很可爱"),
        ("東京", "東京の写真", "京都の写真"),
        ("猫の写真", "猫がいる", "犬の散歩"),
        ("走る", "犬が走った", "犬がいる"),
        ("熊猫的照片", "大熊猫在吃竹子", "我的猫很可爱"),
        ("カメラ", "新しいカメラを買った", "新しいラジオを買った"),
        ("バス", "バスに乗る", "パスを出す"),
        ("แมว", "ฉันรักแมวมาก", "ฉันรักสุนัข"),
        ("고양이", "고양이가 잔다", "강아지가 잔다"),
        ("GIMP", "これはGIMPです", "これはPythonです"),
        ("the cats", "a cat", "the dog"),
        ("The Who", "who is it", "a band"),
    ],
)
def test_a_topic_is_found_in_any_script(topic, about, not_about):
    assert Topic(topic).similarity(about) > 0
    assert Topic(topic).similarity(not_about) == 0


@pytest.mark.parametrize(
    ("frame", "families"),
    [
        ("Εδώ είναι {}", "γάτα,γάτες,γατών,ΓΑΤΕΣ σκύλος,σκύλοι,σκύλους,ΣΚΥΛΟΣ κύμα,κύματα,κυμάτων"),
        ("Вот {}", "кошка,кошек,кошками,КОШКУ цветок,цветка музей,музея,музеев лошадь,лошадьми ёж,ежи"),
        ("Das sind die {}", "Katze,Katzen Hund,Hunden Vogel,Vögeln Haus,HÄUSER Auto,Autos Bär,Bären"),
        ("Ce sont les {}", "cheval,chevaux château,chateaux oiseau,l’oiseau vitrail,vitraux fée,FEES"),
        ("Estos son los {}", "gato,gatas flor,flores pez,peces león,LEONES ilustración,ilustraciones"),
    ],
)
def test_a_topic_finds_its_inflections_and_no_other_word(frame, families):
    forms = [(form, family) for family in families.split() for form in family.split(",")]
    for topic, family in forms:
        for form, other in forms:
            text = frame.format(form)
            assert bool(Topic(topic, language_of(text)).similarity(text)) == (family == other), (topic, form)


def test_the_text_overrules_only_a_declared_english():
    assert language_of("Katzen", "de-AT") == language_of("Das ist der Hund", "en") == "german"
    assert language_of("Los Angeles", "en") == language_of("Owls") == "english"


def test_similarity_is_the_cosine_of_term_counts():
    assert Topic("red car").similarity("The cars, a car and a boat") == pytest.approx(2 / math.sqrt(2 * 5))
    assert Topic("red car").similarity("Red cars") == pytest.approx(1)
    assert Topic("").similarity("car") == Topic("car").similarity("") == Topic("?!").similarity("?!") == 0


def test_words_keep_their_written_form():
    assert [tuple(word) for word in words("The Cafés")] == [("the", "the", True), ("cafe", "cafés", False)]
    assert fold("Ἀθῆναι") == "αθηναι"


def test_an_endless_word_is_no_term():
    assert terms("a" * 100_000 + " cat") == ["cat"]


@given(st.text(), st.text())
def test_similarity_lies_between_0_and_1(topic, text):
    assert 0 <= Topic(topic).similarity(f"{topic} {text}") <= 1
    if terms(topic):
        assert Topic(topic).similarity(topic) == pytest.approx(1)
