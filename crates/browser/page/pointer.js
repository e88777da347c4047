// Where to point so that an element is hit, and a guard that stops a press which would hit anything else.

/** Whether a press on `hit` operates `element`. @param {Element} element @param {Element | null} hit */
function reaches(element, hit) {
  const control = climb(hit, (outer) => outer === element || WIDGETS.has(ownRole(outer)) || outer instanceof HTMLLabelElement);
  if ((!control || holds(control, element)) && shellOf(element) !== element && holds(shellOf(element), hit)) return true;
  if (!control) return false;
  if (element instanceof HTMLSelectElement && element.contains(control)) return true;
  if (control === element || (control instanceof HTMLLabelElement && control.control === element)) return true;
  if (!holds(element, control)) return holds(control, element) && !FIELDS.has(ownRole(control));
  // A wrapper may stand for the one control in it, but a row or card does not stand for its buttons.
  return FIELDS.has(ownRole(control)) || control instanceof HTMLLabelElement || squeeze(contentOf(control)) === squeeze(contentOf(element));
}

/** A point on screen at which the element is hit, or else what is in the way. @param {Element} element @param {Element} surface */
function freePoint(element, surface) {
  /** @type {Element | null} */
  let cover = null;
  const boxes = [...surface.getClientRects(), ...[...surface.children].slice(0, 3).map((child) => child.getBoundingClientRect())];
  for (const box of boxes) {
    const [left, top] = [Math.max(box.left, 0), Math.max(box.top, 0)];
    const [width, height] = [Math.min(box.right, innerWidth) - left, Math.min(box.bottom, innerHeight) - top];
    if (width < 1 || height < 1) continue;
    for (const [across, down] of [[0.5, 0.5], [0.2, 0.5], [0.8, 0.5], [0.5, 0.2], [0.5, 0.8], [0.04, 0.5], [0.96, 0.5]]) {
      const point = { x: left + width * across, y: top + height * down };
      const hit = elementAt(point.x, point.y);
      if (reaches(element, hit)) return { point, cover: null };
      cover ??= hit;
    }
  }
  return { point: null, cover };
}

/** The dialog or banner that the cover belongs to. @param {Element} cover @param {Element} element */
function layerOf(cover, element) {
  const isLayer = (/** @type {Element} */ outer) => /fixed|sticky/.test(getComputedStyle(outer).position) || /dialog/.test(ownRole(outer));
  const outermost = climb(cover, (outer) => isLayer(outer) || holds(parentOf(outer) ?? outer, element)) ?? cover;
  return document.querySelector(":modal") ?? outermost;
}

/** @param {Element} cover @param {Element} element */
function coveredBy(cover, element) {
  const layer = layerOf(cover, element);
  const id = layer.getAttribute("id");
  // The walk finds what is clickable without being a button.
  new Walk(layer, "controls");
  // Its first words say what it is, and its buttons are the way out.
  const buttons = [layer, ...queryAll("*", layer)].filter((inner) => /^(button|clickable)$/.test(roleOf(inner)) && isVisible(inner)).slice(0, 8);
  const line = buttons.reduce((rest, button) => rest.replace(textOf(button), ""), (cellsOfLines(layer)[0] ?? []).join(" "));
  const words = squeeze(line).replace(/^(.{120}\S*) .+$/, "$1 …");
  const shown = [words, ...buttons.map((button) => `${brief(button)} @e${refFor(button)}`)].join(" ").trim();
  return new Obstacle("covered", `<${layer.localName}${id ? `#${id}` : layer.classList[0] ? `.${layer.classList[0]}` : ""}>${shown && ` (${shown})`}`);
}

/** Finite animations that move, size or fade something. */
function motions() {
  return document.getAnimations().filter((animation) => {
    const effect = /** @type {KeyframeEffect | null} */ (animation.effect);
    if (animation.playState !== "running" || !effect || effect.getComputedTiming().endTime === Infinity) return false;
    const properties = effect.getKeyframes().flatMap(Object.keys);
    return properties.some((name) => /^(transform|translate|scale|opacity|visibility|top|left|right|bottom|margin.*|(max)?(height|width))$/i.test(name));
  });
}

/** @param {Element} element */
function requireUsable(element) {
  if (!isPresented(element)) throw new Obstacle("hidden");
  if (isDisabled(element)) throw new Obstacle("disabled");
}

/** Scrolls the element clear of whatever covers it, and gives the point to press. @param {Element} element */
function clearPoint(element) {
  const surfaces = [...new Set([element, shellOf(element), ...labelsOf(element)])].filter(isShown);
  /** @type {Element | null} */
  let cover = null;
  for (const block of /** @type {const} */ ([null, "center", "end", "start"])) {
    for (const surface of surfaces) {
      if (block) surface.scrollIntoView({ block, inline: "center", behavior: "instant" });
      const found = freePoint(element, surface);
      if (found.point) return found.point;
      cover = found.cover ?? cover;
    }
  }
  const isSeen = surfaces.some(isVisible);
  if (cover && isSeen && getComputedStyle(element).pointerEvents === "none") throw new Obstacle("disabled");
  throw cover && isSeen ? coveredBy(cover, element) : new Obstacle("hidden");
}

/** The press that is under way. @type {{element: Element, x: number, y: number, pressed: boolean, missed: boolean, clicked: boolean} | null} */
let gesture = null;

/** @param {Event} event */
function guardPress(event) {
  if (!gesture || !event.isTrusted || !(event instanceof MouseEvent)) return;
  if (event.type === "pointerdown" && !gesture.pressed) {
    gesture.pressed = reaches(gesture.element, elementAt(event.clientX, event.clientY));
    gesture.missed = !gesture.pressed;
  }
  if (gesture.missed) {
    event.preventDefault();
    event.stopImmediatePropagation();
  } else if (event.type === "click") {
    const target = /** @type {Element} */ (event.composedPath()[0]);
    gesture.clicked ||= closedRoots.has(target) || reaches(gesture.element, target);
  }
}

/** @param {number} ref @param {"press" | "point"} purpose a press needs the element enabled, and is guarded */
function aim(ref, purpose) {
  const element = unchangedElement(ref);
  gesture = null;
  listen();
  if (purpose === "press") requireUsable(element);
  else if (!isPresented(element)) throw new Obstacle("hidden");
  if (motions().some(({ effect }) => holds(/** @type {KeyframeEffect} */ (effect).target ?? element, element))) throw new Obstacle("moving");
  const point = clearPoint(element);
  if (purpose === "press") gesture = { element, ...point, pressed: false, missed: false, clicked: false };
  return point;
}

/** After the button went down: whether it hit, and where to release if the page has shifted. */
async function afterPress() {
  if (!gesture?.pressed) return { fate: gesture?.missed ? "swallowed" : "unseen", point: null };
  const { element, x, y } = gesture;
  // An icon that swaps its picture under the pointer has no size until the new one has loaded.
  for (let waited = 0; waited < 200 && element instanceof HTMLElement && element.checkVisibility() && !isShown(element); waited += 10) await pause(10);
  const hasShifted = element.isConnected && !reaches(element, elementAt(x, y));
  return { fate: "hit", point: hasShifted ? freePoint(element, element).point : null };
}

/** Ends the guard. True if the element stayed within reach and yet got no click. */
function clickWasLost() {
  const ended = gesture;
  gesture = null;
  if (!ended?.pressed || ended.clicked || !ended.element.isConnected || isDisabled(ended.element)) return false;
  return !!freePoint(ended.element, ended.element).point && ended.element.getAttribute("aria-expanded") !== "true";
}

/** @param {number} ref */
function isHovered(ref) {
  const element = elementOf(ref);
  return [shellOf(element), ...labelsOf(element)].some((surface) => surface.matches(":hover"));
}

/**
 * Where to drop something on the element; null if that is off screen. Sortable lists give up an item's place only
 * once the pointer is past its middle.
 * @param {number} ref @param {number | null} sourceRef
 */
function dropPoint(ref, sourceRef) {
  const element = elementOf(ref);
  const source = sourceRef === null ? null : elementOf(sourceRef);
  const { left, top, width, height } = element.getBoundingClientRect();
  const [own, other] = [rowOf(element), source && rowOf(source)];
  const isSorting = own && other?.parentElement === own.parentElement && Math.abs(own.clientHeight - other.clientHeight) < own.clientHeight / 2;
  const from = isSorting && source ? source.getBoundingClientRect() : { left, top };
  const point = { x: left + width * (0.5 + Math.sign(left - from.left) / 4), y: top + height * (0.5 + Math.sign(top - from.top) / 4) };
  return elementAt(point.x, point.y) ? point : null;
}

/** A point of a child frame in this frame's terms. @param {string} id @param {number} x @param {number} y @param {boolean} mustHit */
function framePoint(id, x, y, mustHit) {
  const frame = queryAll("iframe, frame").find((element) => frameIds.get(element) === id);
  if (!(frame instanceof HTMLElement) || !isShown(frame)) throw new Obstacle("hidden");
  const translate = () => {
    const box = frame.getBoundingClientRect();
    const { paddingLeft, paddingTop } = getComputedStyle(frame);
    const scale = box.width / frame.offsetWidth;
    return { x: box.left + (frame.clientLeft + parseFloat(paddingLeft) + x) * scale, y: box.top + (frame.clientTop + parseFloat(paddingTop) + y) * scale };
  };
  const hit = () => elementAt(translate().x, translate().y);
  if (mustHit && hit() !== frame) {
    frame.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
    if (hit() !== frame) scrollBy({ top: translate().y - innerHeight / 2, behavior: "instant" });
    const cover = hit();
    if (cover !== frame) throw cover ? coveredBy(cover, frame) : new Obstacle("hidden");
  }
  return translate();
}

/** What a press at these coordinates would use. @param {number} x @param {number} y */
function refAt(x, y) {
  const hit = elementAt(x, y);
  if (!hit) throw new Obstacle("outside", `${innerWidth}x${innerHeight}`);
  return refFor(climb(hit, (outer) => WIDGETS.has(ownRole(outer)) || givenRoles.has(outer)) ?? hit);
}

/** @param {number | null} ref @param {boolean} down @returns {Promise<number>} the share scrolled, in percent */
async function scrollPane(ref, down) {
  const page = document.scrollingElement ?? document.documentElement;
  const area = (/** @type {Element} */ element) => element.clientWidth * element.clientHeight;
  const largestIn = (/** @type {Document | Element} */ scope) => queryAll("*", scope).filter(scrolls).sort((a, b) => area(b) - area(a))[0];
  const element = ref === null ? null : elementOf(ref);
  const own = element ? (scrolls(element) ? element : (largestIn(element) ?? climb(element, scrolls))) : null;
  const pane = own ?? (page.scrollHeight > page.clientHeight + 4 ? page : (largestIn(document) ?? page));
  const before = pane.scrollTop;
  pane.scrollBy({ top: (down ? 0.85 : -0.85) * pane.clientHeight, behavior: "instant" });
  if (pane.scrollTop === before) throw new Obstacle("end", down ? "bottom" : "top");
  await drawn();
  return Math.round((100 * pane.scrollTop) / (pane.scrollHeight - pane.clientHeight));
}
