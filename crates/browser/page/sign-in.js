// Tells a sign-in form from one that changes something.

// Words only suggest a sign-in. One that they miss counts as a write, which costs a question and no more.
const SIGN_IN = /\b(sign|log)[\s_-]?(in|on)\b|anmelden|einloggen|connexion|se connecter|iniciar sesi[oó]n|accedi|entrar|inloggen|logga in|zaloguj( się)?|войти|ログイン(する)?|サインイン|登录|登入|로그인/i;
// These only ever turn a sign-in into a write.
const NOT_SIGN_IN = /sign[\s-]?up|regist|creat|join|delet|remov|deactiv|clos|chang|updat|reset|save|pay|order|buy|send|transfer/i;

/** Whether the label speaks of signing in and of nothing else, which in a language unknown here might be to pay. @param {string} label */
function saysOnlySignIn(label) {
  return SIGN_IN.test(label) && !/\p{L}/u.test(label.replace(SIGN_IN, ""));
}

/** Whether the last part of the address's path is that of a sign-in, as `/login/delete` is not. @param {string} address */
function isSignInAddress(address) {
  return SIGN_IN.test(URL.parse(address, document.baseURI)?.pathname.split("/").findLast(Boolean) ?? "");
}

/** Whether using the element belongs to signing in. In doubt it does not. @param {Element} element */
function isSignIn(element) {
  const scope = formOf(element) ?? climb(element, (outer) => outer.querySelector("input[type=password]"));
  if (!scope || /^(link|clickable)$/.test(roleOf(element)) && !SIGN_IN.test(nameOf(element))) return false;
  const fields = [...scope.querySelectorAll("input, textarea")].filter((field) => FIELDS.has(ownRole(field)) && isShown(field));
  const secret = fields.filter(isPassword);
  const purposeOf = (/** @type {Element | undefined} */ field) => field?.getAttribute("autocomplete") ?? "";
  // With no password, only a field for the account or for a one-time code makes it a step of a sign-in.
  const isStep = fields.length === 1 && /username|one-time-code/.test(purposeOf(fields[0]));
  if ((secret.length !== 1 && !isStep) || purposeOf(secret[0]) === "new-password") return false;
  const usual = scope.querySelector("[type=submit], button:not([type])");
  const button = ownRole(element) === "button" ? element : usual;
  const label = button ? nameOf(button) : "";
  if (NOT_SIGN_IN.test(label)) return false;
  if (saysOnlySignIn(label)) return true;
  // Another submit of the same form may register, or mail a new password.
  if (button !== usual && button?.matches("[type=submit], form button:not([type])") && !SIGN_IN.test(label)) return false;
  const action = button?.getAttribute("formaction") || scope.getAttribute("action");
  if (action) return isSignInAddress(action) || (SIGN_IN.test(label) && SIGN_IN.test(action));
  // The page of a sign-in may have other forms too, so its address is not enough.
  return SIGN_IN.test(location.pathname) && (isStep || purposeOf(secret[0]) === "current-password" || SIGN_IN.test(label));
}
