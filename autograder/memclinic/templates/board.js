"use strict";
const ON_SCREEN = 8, POLL_MS = 1000, PATIENCE_MS = 4000;
const $ = (selector, within = document) => within.querySelector(selector);
const clock = (date) => date.toLocaleTimeString([], { hour: "numeric", minute: "2-digit" });
const learners = (count) => `${count}\u00a0${count === 1 ? "learner" : "learners"}`;
let heardAt = null, shownRows = "";

// The room can read the address bar, so the token leaves it at once.
function takeTokenFromAddress() {
  if (location.hash.length > 1) sessionStorage.token = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
}

function askForToken(refusal) {
  sessionStorage.removeItem("token");
  $("main").hidden = $("footer").hidden = $("#lost").hidden = true;
  $("#queue").textContent = "";
  if (refusal) $("#refusal").textContent = refusal;
  $("form").hidden = false;
  $("input").focus();
}

function rowOf({ exercise, passed, failing, not_run, failure, failure_count }) {
  const row = $("template").content.cloneNode(true), tried = passed + failing + not_run;
  $("th", row).textContent = exercise;
  $("b", row).textContent = passed;
  $("span", row).textContent = `of ${tried}`;
  $(".bar div", row).style.width = `${(100 * passed) / tried}%`;
  const parts = not_run ? [`Not run for ${learners(not_run)}.`] : [];
  if (failure) parts.unshift(`${failing ? "" : "Earlier: "}${failure} (${learners(failure_count)}).`);
  $(".failure", row).textContent = parts.join(" ");
  $(".failure", row).classList.toggle("past", !failing);
  return row;
}

function show({ since, queue, exercises }) {
  const wait = queue.queued ? `, the longest for ${Math.round(queue.longest_wait)} s` : "";
  $("#queue").textContent = `Queue: ${queue.running} running, ${queue.queued} waiting${wait}`;
  $("#since").textContent = `Checks sent to this runner since ${clock(new Date(since * 1000))}`;
  // The latest exercises fill the screen. They stand in a fixed order, so that rows do not jump.
  const inOrder = (rows) => rows.sort((a, b) => a.exercise.localeCompare(b.exercise));
  const rows = [...inOrder(exercises.slice(0, ON_SCREEN)), ...inOrder(exercises.slice(ON_SCREEN))];
  if (JSON.stringify(rows) !== shownRows) $("tbody").replaceChildren(...rows.map(rowOf));
  shownRows = JSON.stringify(rows);
  const below = rows.length - ON_SCREEN;
  $("#more").textContent = below > 0 ? `Scroll down for ${below} checked earlier` : "";
  $("#empty").hidden = rows.length > 0;
  $("form").hidden = $("#lost").hidden = true;
  if ($("main").hidden) {
    $("main").hidden = $("footer").hidden = false;
    $("main").focus();
  }
  heardAt = new Date();
}

function showLoss() {
  const age = heardAt ? ` These figures are from ${clock(heardAt)}.` : "";
  $("#lost").textContent = `The runner does not answer.${age} Trying again.`;
  $("#lost").hidden = false;
  $("#queue").textContent = "";
}

async function refresh() {
  const token = sessionStorage.token;
  if (!token) return askForToken();
  if (!/^[ -~]+$/.test(token)) return askForToken("That has a character which no token has.");
  const reply = await fetch("v1/board", {
    headers: { Authorization: `Bearer ${token}` },
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  const content = await reply.json();
  if (token !== sessionStorage.token) return;
  if (reply.ok) show(content);
  else if (["wrong-token", "wrong-role", "too-many-guesses"].includes(content.error)) askForToken(content.message);
  else showLoss();
}

async function follow() {
  await refresh().catch(showLoss);
  setTimeout(follow, POLL_MS);
}

$("form").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.token = $("input").value.trim();
  $("input").value = $("#refusal").textContent = "";
});
addEventListener("hashchange", takeTokenFromAddress);
takeTokenFromAddress();
follow();
