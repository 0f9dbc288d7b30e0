"""Which language a text in Latin letters is in, as far as stemming needs to know."""

from collections import Counter

_OPENING = 3000
_LEAD = 3
_TELLING = {
    "english": "the and of to is that with for this are it from you was in",
    "german": "der die das und ist nicht mit ein eine einen den dem von zu auf für sind im über auch",
    "french": "le la les des et est une un du de dans pour sur avec sont qui que aux au en",
    "spanish": "el la los las y es una un del de en con por para que son muy sobre",
    "italian": "il la gli le e è una un di della dei che con per sono nel",
    "portuguese": "o os e é uma um do da dos das de em com para que são não",
    "dutch": "de het een en van is niet met op voor zijn dat in",
}
_CODES = {
    "ca": "catalan",
    "da": "danish",
    "de": "german",
    "es": "spanish",
    "fi": "finnish",
    "fr": "french",
    "hu": "hungarian",
    "id": "indonesian",
    "it": "italian",
    "nb": "norwegian",
    "nl": "dutch",
    "no": "norwegian",
    "pt": "portuguese",
    "ro": "romanian",
    "sv": "swedish",
    "tr": "turkish",
}


def language_of(text: str, declared: str = "") -> str:
    """A stemmer's name. Templates often declare English whatever they hold, so the text can overrule that."""
    code = declared.strip().lower().replace("_", "-").partition("-")[0]
    if code in _CODES:
        return _CODES[code]
    found = Counter(text[:_OPENING].lower().split())
    votes = {name: sum(found[word] for word in words.split()) for name, words in _TELLING.items()}
    votes["english"] += _LEAD - 1 if code == "en" else 0
    return max(votes, key=votes.__getitem__)
