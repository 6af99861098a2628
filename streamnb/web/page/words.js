// The page's own words, in each language.

const plural = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

const WORDS = {
  en: {
    otherLanguage: "中文",
    review: "Review",
    blocked: "Blocked",
    audit: "Audit",
    findById: "Find by id",
    yourName: "Your name",
    token: "Moderator's token",
    signIn: "Sign in",
    signOut: "Sign out",
    move: "Move",
    skip: "Skip",
    find: "Find",
    undo: "Undo",
    release: "Release",
    older: "Older messages",
    pastLabels: "Labels",
    forget: "Take the label back",
    takenBack: "taken back",
    sample: "Random sample: the model's opinion is hidden",
    edited: "edited since",
    lost: "No longer yours: someone else has it, or it has left the queue",
    include: "Label this text too",
    issued: { allow: "allowed", review: "held", block: "blocked" },
    signals: {}, // the model names them in English
    score: (percent) => `score ${percent}`,
    copies: (count) => `${count.toLocaleString()} copies`,
    more: (count) => `${count.toLocaleString()} more will follow in another row`,
    dropped: (count) => `This queue was full, and has dropped ${plural(count, "older message")}.`,
    loading: "Loading…",
    nothingWaiting: "Nothing is waiting.",
    notFound: "No message or label has this id. It may have expired.",
    private: "This message is private, so it is not shown.",
    labelled: (count, label) => `Labelled ${plural(count, "message")} ${label}`,
    forgotten: "Took the label back",
    queued: "Saved. It will be learned after earlier work.",
    rejected: (count) => `${plural(count, "message")} could not be labelled`,
    undone: "Undone",
    errors: {
      offline: "The worker does not answer",
      unavailable: "The worker is not ready",
      bad_token: "Sign in with a moderator's token",
      moderators_only: "That token is not a moderator's",
      cannot_undo: "This cannot be undone: it is too old, still queued, or has been relabelled",
    },
  },
  zh: {
    otherLanguage: "English",
    review: "待审核",
    blocked: "已拦截",
    audit: "抽检",
    findById: "按 ID 查找",
    yourName: "你的名字",
    token: "审核员令牌",
    signIn: "登录",
    signOut: "退出",
    move: "移动",
    skip: "跳过",
    find: "查找",
    undo: "撤销",
    release: "放行",
    older: "更早的消息",
    pastLabels: "标注记录",
    forget: "撤回标注",
    takenBack: "已撤回",
    sample: "随机抽检：不显示模型的判断",
    edited: "之后被编辑过",
    lost: "这条消息已由他人处理，或已离开队列",
    include: "同时标注这条文本",
    issued: { allow: "已放行", review: "暂扣待审", block: "已拦截" },
    signals: {
      "length": "长度",
      "link": "链接",
      "phone number": "电话号码",
      "handle": "联系账号",
      "pattern of capitals, digits and punctuation": "大小写、数字与标点的排列",
      "invisible characters": "不可见字符",
      "accents or combining marks": "重音或组合符号",
      "styled letters or digits": "花体字母或数字",
      "look-alike letters": "形近字母",
      "separated letters": "被隔开的字符",
      "digits written as Han": "汉字写的数字",
    },
    score: (percent) => `评分 ${percent}`,
    copies: (count) => `共 ${count.toLocaleString()} 条`,
    more: (count) => `另有 ${count.toLocaleString()} 条稍后显示`,
    dropped: (count) => `队列曾满，已丢弃 ${count.toLocaleString()} 条较早的消息。`,
    loading: "加载中…",
    nothingWaiting: "暂无消息。",
    notFound: "没有这个 ID 的消息或标注，可能已过期。",
    private: "这是私密消息，不予显示。",
    labelled: (count, label) => `已将 ${count.toLocaleString()} 条消息标注为 ${label}`,
    forgotten: "已撤回标注",
    queued: "已保存，正在排队等待学习。",
    rejected: (count) => `${count.toLocaleString()} 条消息无法标注`,
    undone: "已撤销",
    errors: {
      offline: "服务没有响应",
      unavailable: "服务尚未就绪",
      bad_token: "请使用审核员令牌登录",
      moderators_only: "这不是审核员的令牌",
      cannot_undo: "无法撤销：操作已过期、仍在排队，或已被重新标注",
    },
  },
};

const preferred = localStorage.getItem("language") ?? navigator.language;

export let language = preferred.startsWith("zh") ? "zh" : "en";
export let words = WORDS[language];

export function switchLanguage() {
  language = language === "en" ? "zh" : "en";
  words = WORDS[language];
  localStorage.setItem("language", language);
}

export function translatePage() {
  document.documentElement.lang = language;
  for (const node of document.querySelectorAll("[data-words]")) {
    node.textContent = words[node.dataset.words];
  }
  for (const input of document.querySelectorAll("[data-hint]")) {
    input.placeholder = input.ariaLabel = words[input.dataset.hint];
  }
}

export const formatTime = (ms) =>
  new Date(ms).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });
