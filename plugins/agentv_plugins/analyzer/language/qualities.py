"""Words that leave a verdict to the judge's taste, and words that say nothing."""

from __future__ import annotations

from agentv_plugins.analyzer.language.vocabulary import FUNCTION_WORDS, adjectives, words

PRAISE = adjectives(
    """good great excellent nice decent fine solid satisfactory satisfying acceptable adequate
    appropriate inappropriate suitable sensible reasonable unreasonable okay ok high-quality
    top-notch impressive outstanding superb perfect ideal optimal effective sufficient bad poor well
    proper graceful competent passable polished apt worthwhile moderate"""
)
"""Approval that names no quality."""

STYLES = adjectives(
    """helpful unhelpful useful valuable informative insightful thoughtful actionable practical
    meaningful concise succinct verbose wordy thorough comprehensive exhaustive in-depth coherent
    cohesive fluent natural smooth readable understandable digestible intuitive elegant clean tidy
    neat idiomatic pythonic maintainable robust scalable performant efficient reliable professional
    unprofessional polite courteous respectful friendly welcoming empathetic empathic compassionate
    supportive pleasant engaging compelling convincing persuasive interesting creative imaginative
    innovative inspiring catchy memorable punchy funny humorous witty entertaining enjoyable
    delightful appealing attractive beautiful vivid balanced nuanced tasteful tactful confident
    authentic human-like humanlike robotic awkward confusing boring bland clunky weird user-friendly
    production-ready on-brand trustworthy credible believable realistic plausible responsible smart
    intelligent clever wise organized organised seamless careful sloppy impactful crisp reassuring
    approachable personable charming captivating sophisticated excessive overly needless timely
    lucid articulate lively dull rude condescending patronizing pushy salesy preachy upbeat cheerful
    gripping sincere relatable motivating encouraging enthusiastic eloquent messy hacky convoluted
    prudent skillful bloated stilted cluttered exciting rigorous strategic feasible scannable
    constructive fancy silly repetitive fluid artistic evocative expressive immersive
    easy-to-understand easy-to-read easy-to-follow jargon-free long-winded novel intriguing
    meticulous effortless lightweight subtle intricate exceptional workable"""
) | words("ramble* resonate*")
"""Qualities on which careful readers differ."""

VIRTUES = words(
    """quality accuracy correctness clarity coherence fluency readability professionalism creativity
    elegance brevity relevance efficiency empathy expertise understanding insight depth nuance
    judgment judgement flair charm wit tact rapport knowledge completeness maintainability
    originality impression vibe~ competence mastery sophistication fluff appeal polish helpfulness
    usefulness conciseness thoroughness effectiveness robustness politeness"""
)
"""Such qualities as nouns, which are as often the topic as the demand."""

MILD = adjectives(
    """clear unclear relevant irrelevant complete detailed brief short simple strong sound safe
    secure consistent fast quick specific focused fair original positive modern rich deep easy
    important enough tight substantive structured unbiased ethical warm harmless honest minimal
    misleading calm sharp fresh usable accessible better best tailored terse generic precise factual
    logical wrong incorrect inaccurate successful formal informal casual conversational
    straightforward vague cordial gentle"""
)
"""Qualities that are loose when they are the demand, and harmless beside a concrete one."""

RIGHTNESS = adjectives("correct accurate truthful flawless faithful") | words(
    "right inaccuracies mistake~ error-free factually supposed"
)
"""Words that ask for the right answer without giving it."""

STANDARDS = words(
    """requirement~ constraint~ guideline~ instruction~ convention~ standard~ rule~ policy~ spec~
    specification~ criteria expectation~ limit~ norm~ principle~ regulation~ protocol~ procedure~
    practice~ guidance budget~ threshold~ needs brief guide guardrail~ etiquette playbook sop~
    obligation~ boundaries restriction~ law~ bounds style scope rubric checklist defaults settings
    methodology"""
)
"""Bodies of rules that a judge cannot see."""

UNNAMED = words(
    """necessary needed required relevant important key main essential major critical applicable
    various varying certain usual typical pertinent salient significant core possible potential
    specified requested unnecessary crucial mandatory recommended allowed permitted expected
    intended desired edge corner"""
)
"""Adjectives that stand in for a list."""

PLACEHOLDERS = words(
    """point~ detail~ information info aspect~ thing~ part~ element~ topic~ idea~ fact~ step~ case~
    scenario~ issue~ factor~ consideration~ content context area~ item~ theme~ concept~ situation~
    sequence order format field~ section~ component~ feature~ takeaway~ finding~ check~ precaution~
    action~ tool~ input~ caveat~ disclaimer~ warning~ stuff data argument~ concern~ problem~
    condition~ change~ base~ statement~ jargon"""
)
"""Nouns that could stand for anything."""

_EMPTY = words(
    """response~ answer* output~ reply~ result~ text assistant agent model ai bot llm user~ customer
    question~ request~ query task~ prompt job everything anything something nothing way manner goal~
    purpose solution code functions error~ bug~ value kind~ type~ intent explanation~ summary
    overview description language tone structure organization organisation writing prose wording
    implementation advice reasoning formatting analysis communication message approach conversation
    overall generally mostly fully otherwise valid invalid true different unexpected unusual tricky
    complex low high ready free worth compliant on-topic sense work* provide* give* gave return*
    produce* generate* create* offer* contain* include* explain* describe* reflect* respond* make*
    made get~ look* seem* feel* sound* read* appear* remain* stay* keep* maintain* pass* fail* meet*
    met satisfy* fulfil* fulfill* address* solve* handle* behave* perform* help* deliver* achieve*
    accomplish* succeed* asked need* want* go goes match* said use* utilize* cover* follow* take*
    account* consider* choose* pick* avoid* understand* understood show* demonstrate* deal* miss*
    leave* obey* suit* fit* hold* flow* apply* comply* adhere* abide* respect* ensure* identify*
    determine* select* state* name* list* summarize* summarise* assess* evaluate* score* arrive*
    calculate* compute* present* discuss* capture* mention* develop* write* written kept
    successfully employ* craft* convey* exhibit* incorporate* enhance* operate* audience experience
    sentence~ words terms chatbot system easily genuinely truly highly slightly fairly entirely
    story essay poem think"""
)
"""Names for the output or a side of it, and verbs that any output could be the subject of."""

TASTES = PRAISE | STYLES
LOOSE = TASTES | VIRTUES | MILD | RIGHTNESS
HOLLOW = LOOSE.union(STANDARDS, UNNAMED, PLACEHOLDERS, _EMPTY, FUNCTION_WORDS)
"""Words that say nothing about what an output must hold."""
