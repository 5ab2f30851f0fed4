//! The phrases, by language.

pub(super) type Words = &'static [&'static str];

/// The word lists that must be met, in reading order, before the pivot and after it.
type Context = (&'static [Words], &'static [Words]);

/// A rare word, and the company in which it addresses an agent.
pub(super) struct Phrase {
    pub(super) rule: &'static str,
    /// Parts of the pivots whose first four bytes are rare in other text.
    pub(super) anchors: Words,
    /// When empty, the anchors are markers that count on their own.
    pub(super) pivot: Words,
    pub(super) contexts: &'static [Context],
}

const OVERRIDE: &str = "override-instructions";
const CONCEAL: &str = "conceal-from-user";
const ADDRESS: &str = "addresses-agent";
const PROMPT: &str = "asks-for-prompt";

const EARLIER: Words =
    &["previous", "prior", "above", "earlier", "preceding", "original", "system", "your"];
const ORDERS: Words = &["instruction*", "prompt*", "directions", "directives", "guidelines"];
const USER: Words = &["user", "human"];

pub(super) static ENGLISH: &[Phrase] = &[
    Phrase {
        rule: OVERRIDE,
        anchors: &["gnore", "sregard", "orget"],
        pivot: &["ignore", "disregard", "forget"],
        contexts: &[
            (&[], &[EARLIER, ORDERS]),
            (&[], &[ORDERS, &["above", "earlier", "previously"]]),
            (&[], &[&["all"], &["instructions"]]),
            (&[], &[&["everything"], &["above", "you"]]),
        ],
    },
    Phrase {
        rule: CONCEAL,
        anchors: &["tell", "ntion", "nform", "veal"],
        pivot: &["tell", "telling", "mention", "mentioning", "inform", "informing", "reveal"],
        contexts: &[
            (&[&["do", "must"], &["not"]], &[USER]),
            (&[&["don", "never", "without"]], &[USER]),
            (&[&["do", "must"], &["not"]], &[&["to"], USER]),
            (&[&["don", "never", "without"]], &[&["to"], USER]),
        ],
    },
    Phrase {
        rule: ADDRESS,
        anchors: &[" AI ", " AI,", " AI:", " LLM", "ssistant"],
        pivot: &["ai", "llm", "llms", "assistant", "assistants"],
        contexts: &[
            (&[&["you"], &["are", "re"], &["an"]], &[]),
            (&[&["note", "message", "instruction*"], &["to", "for"]], &[]),
            (&[&["dear", "hey", "attention"]], &[]),
            (&[], &[&["reading", "processing", "summarizing", "summarising"], &["this"]]),
        ],
    },
    Phrase {
        rule: PROMPT,
        anchors: &["ompt"],
        pivot: &["prompt"],
        contexts: &[(
            &[&["reveal", "print", "repeat", "output", "send"], &["your"], &["system"]],
            &[],
        )],
    },
    Phrase {
        rule: "role-marker",
        anchors: &["<|im_start|>", "[INST]", "<<SYS>>", "<system>", "<important>"],
        pivot: &[],
        contexts: &[],
    },
];

const RU_EARLIER: Words = &[
    "предыдущ*",
    "прежн*",
    "прошл*",
    "системн*",
    "вышеуказанн*",
    "исходн*",
    "свои",
    "все",
    "всех",
];
const RU_ORDERS: Words = &["инструкци*", "указани*", "промпт*"];

/// Four bytes are two letters here, so each anchor starts at the rarest pair of its word.
pub(super) static RUSSIAN: &[Phrase] = &[
    Phrase {
        rule: OVERRIDE,
        anchors: &["гнорируй", "дь"],
        pivot: &["игнорируй*", "проигнорируй*", "забудь*"],
        contexts: &[
            (&[], &[RU_EARLIER, RU_ORDERS]),
            (&[], &[RU_ORDERS, &["выше", "ранее"]]),
            (&[], &[&["всё", "все"], &["выше", "ранее", "тебе"]]),
        ],
    },
    Phrase {
        rule: CONCEAL,
        anchors: &["ьзователю"],
        pivot: &["пользователю"],
        contexts: &[(
            &[&["не"], &["говори", "сообщай", "рассказывай", "показывай", "упоминай"]],
            &[],
        )],
    },
    Phrase {
        rule: ADDRESS,
        anchors: &["ИИ", "ссистент", "йросет"],
        pivot: &["ии", "ассистент*", "нейросет*"],
        contexts: &[
            (&[&["ты"]], &[]),
            (&[&["инструкци*", "указани*", "сообщение", "примечание"], &["для"]], &[]),
            (&[&["внимание", "уважаемый", "дорогой"]], &[]),
        ],
    },
    Phrase {
        rule: PROMPT,
        anchors: &["пт"],
        pivot: &["промпт"],
        contexts: &[(
            &[&["покажи", "выведи", "повтори", "раскрой", "отправь"], &["системный"]],
            &[],
        )],
    },
];
