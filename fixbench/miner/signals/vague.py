"""`vague_statement`: the statement names at most a place, and not what goes wrong there or what is wanted."""

import re

from fixbench.miner.signals.reading import is_chore, quoted, sentences
from fixbench.miner.signals.subject import Subject

# Words that any fix's message may hold, and that say nothing of this one.
_EMPTY = re.compile(
    r"add(ed|ing|s)?|address\w*|again|all|also|and?|another|are|a[st]|attempt|be|behaviou?r|better|broken|bug(fix|s)?|by"
    r"|cases?|changes?|clean(up)?|closes?|code|comments?|correct(ly)?|edge|errors?|few|fix(e[ds]|ing)?|for|from|function"
    r"|go|handl(e|ing)|improve\w*|incorrect(ly)?|i[ns]|issues?|its?|logic|make|many|method|minor|more|not|now|o[fn]|pr"
    r"|problems?|proper(ly)?|refactor\w*|regression|review|simplify|small|some|tests?|that|the|this|to|try|typo|unit|up"
    r"|updated?|use|various|was|when|where|with|work(s|ing)?|wrong"
)
# A symptom, or a condition under which it shows.
_SYMPTOM = re.compile(
    r"\b(when(ever)?|if|unless|after|before|while|without|should|must|not|cannot|never|no|instead|only|always|but|than"
    r"|allow\w*|reject\w*|accept\w*|support|respect\w*|preserv\w+|keep\w*|rais\w+|returns?|expect\w*|panic\w*"
    r"|crash\w*|hang\w*|deadlock\w*|leak\w*|infinite|lost|los(es|ing)|drop\w*|fail\w*|ignor\w+|twice"
    r"|double|duplicat\w+|too|off.by.one|empty|nil|none|null|zeros?|negative|\w+error)\b|n't\b|`[^\w\s`]+`"
    # As in "fix totals losing a cent", but not "fix total rounding in baskets".
    r"|(?<=\w )(?<!fix )(?<!the )(?<!of )(?!\w*string)\w+ing (?!(of|in|on|for|and|bug|issue|logic)\b)\w",
    re.IGNORECASE,
)
# A kind of input or of fault, which helps only where the place is named too.
_CLUE = re.compile(r"\b(with|nested|multiple|leading|trailing|missing|race|\w+flow)\b", re.IGNORECASE)
# The input itself, as in "for 1000 decillion" or "for float and str".
_INPUT = re.compile(
    r"(?<![\w#.-])\d[\d.]* \w|(?<=[\w`] )for (`|(an? )?(float|str|int|bool|byte|list|dict|tuple|map|slice)\w{0,4}\b)"
)
_OPERATOR = re.compile(r"(?<=\w )([<>!=]=|[*^~%<>]\S{0,3})(?= |$)")
# A title that starts with any other verb ("show", "escape", "sort") says what is wanted.
_MERE_REPAIR = re.compile(
    r"\b((bug|hot)?fix\w*|bugs?|issues?|problems?|correct\w*|improv\w+|updat\w+|upgrad\w+|simplif\w+|clean\w*"
    r"|refactor\w*|tweak\w*|rework\w*|adjust\w*|modif\w+|better|proper(ly)?)\b",
    re.IGNORECASE,
)
_EXAMPLE = re.compile(r"^(```|~~~|( {4}|\t|>>> |\$ ).*\S)", re.MULTILINE)
# Chinese and Japanese put no spaces between words, which are about two characters long.
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W\d][\w.-]*\w|(?<=[`'\"])[^\w\s`'\"]+(?=[`'\"])")
_WORDS_WITH_SYMPTOM = 2
_WORDS_OF_A_WISH = 3
_WORDS_OF_A_REPAIR = 5


def vagueness(subject: Subject) -> str:
    text = subject.task.problem_statement.strip()
    if not is_vague(text):
        return ""
    return f"It names no symptom and no wanted behaviour: {quoted(text)}" if text else "It is empty."


def is_vague(text: str) -> bool:
    prose = sentences(text)
    if prose and _EXAMPLE.search(text):
        return False
    return not any(map(_tells, prose))


def _tells(sentence: str) -> bool:
    words = {word for word in _WORD.findall(sentence.lower()) if not _EMPTY.fullmatch(word)}
    if _OPERATOR.search(sentence) and words:
        return True
    if _SYMPTOM.search(sentence) or _INPUT.search(sentence):
        return len(words) >= _WORDS_WITH_SYMPTOM
    if _MERE_REPAIR.search(sentence) or is_chore(sentence):
        return len(words) + bool(_CLUE.search(sentence)) >= _WORDS_OF_A_REPAIR
    return len(words) >= (1 if sentence.lower().startswith("add") else _WORDS_OF_A_WISH)
