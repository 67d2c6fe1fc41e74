// Builds elements. Text only ever becomes a text node or an attribute's value, so no data can become markup.

const STEERING = /[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;

/** Control characters as escapes, so that they can be seen and cannot reorder the text around them. */
function visible(text) {
  return String(text).replace(STEERING, (letter) => {
    const code = letter.charCodeAt(0).toString(16).padStart(2, "0");
    return (code.length > 2 ? "\\u" : "\\x") + code;
  });
}

/** Children may be nested lists. Those that are empty, false or missing are left out. */
function nodesOf(children) {
  return [children]
    .flat(Infinity)
    .filter((child) => child || child === 0)
    .map((child) => (child instanceof Node ? child : visible(child)));
}

/** h("a.button", {href, onclick}, "text", ...); the attributes are optional. */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodesOf(children));
  return element;
}

function fill(element, ...children) {
  element.replaceChildren(...nodesOf(children));
}

/** The items by key, in the order in which the keys first come. */
function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

const distinct = (items) => [...new Set(items)];
const sum = (numbers) => numbers.reduce((total, one) => total + one, 0);
