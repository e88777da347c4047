// A profile's local storage.

/** @param {Record<string, Record<string, string>>} origins @param {boolean} [always] also over what is there */
function restoreStorage(origins, always = false) {
  const items = origins[location.origin];
  if (items && (always || !localStorage.length)) Object.entries(items).forEach(([key, value]) => localStorage.setItem(key, value));
}

function savedStorage() {
  return location.protocol.startsWith("http") ? { [location.origin]: { ...localStorage } } : {};
}
