// Tells a sign-in form from one that changes something.

// Words only suggest a sign-in. One that they miss counts as a write, which costs a question and no more.
const SIGN_IN = /\b(sign|log)[\s_-]?(in|on)\b|anmelden|einloggen|connexion|se connecter|iniciar sesi|accedi|entrar|inloggen|logga in|zaloguj|войти|ログイン|サインイン|登录|登入|로그인/i;
const NOT_SIGN_IN = /sign[\s-]?up|regist|creat|join|delet|remov|deactiv|clos|chang|updat|reset|save|pay|order|buy|send|transfer/i;

/** Whether using the element belongs to signing in. In doubt it does not. @param {Element} element */
function isSignIn(element) {
  const scope = formOf(element) ?? climb(element, (outer) => outer.querySelector("input[type=password]"));
  if (!scope || /^(link|clickable)$/.test(roleOf(element)) && !SIGN_IN.test(nameOf(element))) return false;
  const fields = [...scope.querySelectorAll("input, textarea")].filter((field) => FIELDS.has(ownRole(field)) && isShown(field));
    const secret = fields.filter(isPassword);
  // With no password, only a field for the account or for a one-time code makes it a step of a sign-in.
  const isStep = fields.length === 1 && /username|one-time-code/.test(fields[0].getAttribute("autocomplete") ?? "");
  if ((secret.length !== 1 && !isStep) || secret[0]?.getAttribute("autocomplete") === "new-password") return false;
  const button = ownRole(element) === "button" ? element : scope.querySelector("[type=submit], button:not([type])");
  const label = button ? nameOf(button) : "";
  return !NOT_SIGN_IN.test(label) && (SIGN_IN.test(label) || SIGN_IN.test(scope.getAttribute("action") || location.pathname));
}
