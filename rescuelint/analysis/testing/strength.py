"""How much a claim pins down, and what it is about."""

from rescuelint.analysis.testing.terms import Term

RANKS = {
    "==": 5,
    "is": 5,
    "close": 4,
    "same items": 4,
    **dict.fromkeys(("in", "matches", "subset", "<", "<=", "startswith", "endswith", "match", "issubset"), 3),
    "isinstance": 2,
    "!=": 1,
    "is not": 1,
    "not in": 1,
    "hasattr": 1,
    "callable": 1,
    "or": 0,
}


def form(claim: Term) -> str:
    return claim.name if claim.head in ("call", "method") and claim.name in RANKS else claim.head


def rank(claim: Term) -> int:
    if form(claim) == "==" and any(part.label == "type" for part in claim.parts):
        return RANKS["isinstance"]
    return RANKS.get(form(claim), 1)


def subjects(claim: Term) -> list[Term]:
    """What a claim is about: its operands, less the values that it expects."""
    if claim.head in ("raises", "warns", "logs") or form(claim) == "isinstance":
        return list(claim.parts[:1])
    if claim.head in ("or", "not"):
        return [subject for part in claim.parts for subject in subjects(part)]
    operands = claim.parts if form(claim) in RANKS or claim.head == "other" else [claim]
    return [operand for operand in operands if not operand.is_literal and operand.head != "name"] or list(
        operands[:1]
    )


def concerns(new: Term, old: Term) -> bool:
    """Whether two claims are about the same value, or one about a part of the other's."""
    return any(a.holds(b) or b.holds(a) for a in subjects(old) for b in subjects(new))
