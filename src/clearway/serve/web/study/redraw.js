// Bringing part of the page up to date while keeping its elements, so that the cursor stays where it is.

/** Makes the children of `node` like those given. Any that is not a node or text is left out. */
export function redraw(node, ...children) {
  const fresh = document.createDocumentFragment();
  fresh.append(...children.filter(Boolean));
  patchChildren(node, fresh);
}

function patchChildren(node, fresh) {
  const old = [...node.childNodes], wanted = [...fresh.childNodes];
  wanted.forEach((child, k) => (old[k] ? patch(old[k], child) : node.append(child)));
  for (const child of old.slice(wanted.length)) child.remove();
}

function patch(node, fresh) {
  if (node.nodeName !== fresh.nodeName || node.name !== fresh.name) return node.replaceWith(fresh);
  if (node.nodeType === Node.TEXT_NODE) {
    if (node.data !== fresh.data) node.data = fresh.data;
    return;
  }
  const { value, checked, onclick } = fresh;  // read before its options are moved
  for (const name of node.getAttributeNames()) if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value: text } of fresh.attributes) if (node.getAttribute(name) !== text) node.setAttribute(name, text);
  patchChildren(node, fresh);
  node.onclick = onclick;
  if (node.matches("input, select") && node.value !== value) node.value = value;
  if (node.matches("input")) node.checked = checked;
}
