// What the runtime asks of a frame. This function's text runs there, in one scope with the page script.

export function pageFunctions() {
  // The product learns of closed shadow roots and pointer listeners from the protocol. Here they are seen as they are made.
  Element.prototype.attachShadow = new Proxy(Element.prototype.attachShadow, {
    apply(native, host, args) {
      const root = Reflect.apply(native, host, args);
      if (root.mode === "closed") reveal(root);
      return root;
    },
  });
  EventTarget.prototype.addEventListener = new Proxy(EventTarget.prototype.addEventListener, {
    apply(native, owner, args) {
      if (owner instanceof Element && /^(click|mousedown|pointerdown)$/.test(args[0])) reveal(owner);
      return Reflect.apply(native, owner, args);
    },
  });

  return {
    locate, countVisible, visibleText, property, stateProperty, isBlank, announcements, settled, scrollPane,
    beginFill, insertSecret, fieldState, takesFiles, extractRows, recordsOf, scrollList, pagerOf, controlsBelow, movingTexts,
    selectNative, beginSelect, listState, searchField, findOption, showsChoice, differences, isListOpen,
    selectAllKeys, pasteInto, copyFrom,

    /** @param {Label} label */
    valuesAt: (label) => valuesAt(label),
    /** @param {number} ref */
    shownText: (ref) => textInPlaceOf(ref) ?? visibleText({ ref }),
    /** @param {Query} query */
    usableControls: (query) => visibleMatches(query).filter(canLeadOn).map((control) => refFor(control)),
    /** @param {number} ref */
    elementOf: (ref) => refs.get(ref)?.element.deref(),

    /** What lies under a free point of the element, and where. @param {number} ref @param {boolean} mustBeEnabled */
    surfaceOf(ref, mustBeEnabled) {
      if (mustBeEnabled) requireUsable(elementOf(ref));
      const { x, y } = aim(ref, "point");
      const hit = elementAt(x, y) ?? elementOf(ref);
      const { left, top } = hit.getBoundingClientRect();
      const root = hit.getRootNode();
      const isSealed = root instanceof ShadowRoot && root.mode === "closed";
      return { ref: refFor(hit), position: { x: x - left - hit.clientLeft, y: y - top - hit.clientTop }, isSealed };
    },

    /** @param {(...args: any[]) => unknown} action @param {unknown[]} args */
    serve: (action, args) => serve(action, { next: nextRef, known: nextRef, avoid: [] }, args),
  };
}
