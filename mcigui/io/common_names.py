"""Common given and family names, without accents, for telling a column of names from a category.

Names that are also everyday words, such as White, Young and Mark, are left out.
"""

_GIVEN = """
    ahmed alexander ali ana andrea andrew anna anne antonio barbara carlos carmen catherine charles
    chris christian christine claire claudia daniel david elena elizabeth emily emma eva francesco
    george giovanni giuseppe hans helen isabel james jan jane jean jennifer john jorge jose joseph
    juan julia karen klaus laura linda lisa luca luis manuel marco margaret maria marie mary michael
    michel mohammed monika nicole patricia paul pedro peter petra pierre priya richard robert sabine
    sara sarah sophie stefan stephen susan thomas ursula william wolfgang
"""
_FAMILY = """
    adams andersen anderson andersson bakker bauer becker bernard bianchi campbell chen clark cohen
    costa davies davis dubois dupont durand evans fernandez ferrari ferreira fischer garcia gomez
    gonzalez gupta hansen harris hernandez hoffmann huang huber ivanov jackson jansen jensen
    johansson johnson jones keller khan kim koch kowalski kumar lee lefebvre leroy lewis liu lopez
    maier martin martinez meier meyer miller moore moreau mueller muller murphy nguyen nielsen novak
    okafor oliveira patel pereira perez richter roberts robinson rodriguez rossi russo sanchez
    santos sato schmid schmidt schneider schulz sharma silva singh smith suzuki tanaka taylor
    thompson visser vries wagner wang weber williams wilson wong wright yang yilmaz zhang
"""
COMMON_NAMES = frozenset(f"{_GIVEN} {_FAMILY}".split())
