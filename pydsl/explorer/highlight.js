"use strict";

// For each language, classes of token and their patterns, in order of precedence.
const QUOTED = /"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'/;
const NUMBER = /\b(?:0x[\da-fA-F]+|\d[\d_]*\.?\d*(?:e[-+]?\d+)?j?)\b/;
const anyOf = (words) => new RegExp(`\\b(?:${words.replaceAll(" ", "|")})\\b`);

const GRAMMARS = {
  python: [
    ["literal", /"""[^]*?"""|'''[^]*?'''/],
    ["literal", QUOTED],
    ["comment", /#.*/],
    ["type", /(?<=^ *)@[\w.]+/],
    ["symbol", /(?<=\bdef )[^\s(]+/],
    ["keyword", anyOf("def return for in while if elif else and or not is lambda break continue")],
    ["keyword", anyOf("pass raise assert with as match case try except finally del nonlocal")],
    ["literal", anyOf("True False None")],
    ["literal", NUMBER],
  ],
  ast: [
    ["literal", QUOTED],
    ["keyword", /\b[A-Z]\w*/],
    ["literal", NUMBER],
  ],
  mlir: [
    ["literal", QUOTED],
    ["comment", /\/\/.*/],
    ["value", /%[\w$.#-]+/],
    ["symbol", /[@^][\w$.]+/],
    ["type", /\b(?:memref|tensor|vector|complex)<[^<>,\n]*>?|[!#][\w.]+/],
    ["type", anyOf("index [su]?i\\d+ b?f\\d+")],
    ["keyword", /\b[a-z_]+\.[\w.]+|\b(?:module|return|call|else)\b/],
    ["literal", NUMBER],
  ],
  llvm: [
    ["literal", QUOTED],
    ["comment", /;.*/],
    ["value", /%[\w$.-]+/],
    ["symbol", /@[\w$.]+|^[\w.]+:/],
    ["keyword", /(?<=^ {2}(?:\S+ = )?)[a-z]\w*|^(?:define|declare|attributes)/],
    ["type", anyOf("i\\d+ ptr half float double void label")],
    ["comment", /[!#][\w.]+/],
    ["literal", NUMBER],
  ],
  assembly: [
    ["symbol", /^\S+:/],
    ["comment", /^ +\..*/],
    ["keyword", /(?<=^ {8})[a-z][\w.]*/],
    ["value", /%\w+|\b[xwvqdsz]\d+(?:\.\w+)?\b/],
    ["literal", NUMBER],
  ],
};

function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** For each line, its strings and coloured spans. A token may span lines. */
function highlight(lines, language) {
  const grammar = GRAMMARS[language];
  const pattern = new RegExp(grammar.map(([, token]) => `(${token.source})`).join("|"), "gm");
  const text = lines.join("\n");
  const result = [[]];
  const add = (piece, className) =>
    piece.split("\n").forEach((part, index) => {
      if (index) result.push([]);
      if (part) result.at(-1).push(className ? element("span", className, part) : part);
    });
  let end = 0;
  for (const match of text.matchAll(pattern)) {
    add(text.slice(end, match.index));
    add(match[0], grammar[match.slice(1).findIndex(Boolean)][0]);
    end = match.index + match[0].length;
  }
  add(text.slice(end));
  return result;
}
