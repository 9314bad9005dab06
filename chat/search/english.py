"""What search knows of English beyond the stemmer's rules."""

# A question is full of these, and they say nothing of its subject.
_STOP_WORDS = """
    a about after again all also am an and any are as at be because been before being between both
    but by can could d did do does doing during each for from had has have having he her here hers
    him his how i if in into is it its just ll m me more most my no nor not of on once only or our
    ours re s she should so some such t than that the their theirs them then there these they this
    those to too us ve very was we were what when where which while who whom whose why will with
    would you your yours
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

# People ask "What did I buy?" about "I bought". Forms with a common second meaning are left out.
_IRREGULAR = """
    become/became begin/began/begun break/broke/broken bring/brought build/built buy/bought
    catch/caught choose/chose/chosen come/came deal/dealt dig/dug draw/drew/drawn drink/drank/drunk
    drive/drove/driven eat/ate/eaten fall/fell/fallen feed/fed feel/felt fight/fought find/found
    fly/flew/flown forget/forgot/forgotten freeze/froze/frozen get/got/gotten give/gave/given
    go/went/gone/goes grow/grew/grown hang/hung hear/heard hide/hid/hidden hold/held keep/kept
    know/knew/known lead/led learn/learnt lend/lent lose/lost make/made mean/meant meet/met pay/paid
    ride/rode/ridden run/ran say/said see/saw/seen seek/sought sell/sold send/sent sing/sang/sung
    sit/sat sleep/slept speak/spoke/spoken spend/spent stand/stood steal/stole/stolen swim/swam
    take/took/taken teach/taught tell/told think/thought throw/threw/thrown understand/understood
    wake/woke/woken wear/wore/worn win/won write/wrote/written
    child/children foot/feet man/men mouse/mice person/people tooth/teeth wife/wives woman/women
"""
BASE_FORMS = {
    form: base for base, *forms in (w.split("/") for w in _IRREGULAR.split()) for form in forms
}
