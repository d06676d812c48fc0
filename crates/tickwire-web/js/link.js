// The browser's side of a connection: dialling, the two carriers, and the timer.
//
// Rust pulls. A link queues what arrives and rings its alarm, and never calls into Rust itself.
// It is one file, since wasm-bindgen does not follow imports between snippets.

/** How long WebTransport has to itself. Where UDP is blocked, it fails only by silence. */
const HEAD_START_MS = 1000;
/** Its head start where it has lost before, so that a player who resumes is soon back. */
const SECOND_CHANCE_MS = 300;
const DIAL_TIMEOUT_MS = 10_000;
/** How long a close waits for the server to take the last bytes. */
const LINGER_MS = 2000;
/** With this many bytes unsent, the machine is blocked and unreliable messages are dropped. */
const MAX_UNSENT_BYTES = 32 * 1024;
/** As a native client: it fits the largest snapshot. */
const MAX_MESSAGE_LEN = 17 << 20;
/** For a game that has stopped polling. Past these, datagrams are dropped, and the link ends. */
const MAX_WAITING_MESSAGES = 4096;
const MAX_WAITING_BYTES = 64 << 20;
/** A longer datagram can vanish with no error. */
const MAX_DATAGRAM_LEN = 1150;
/**
 * How many datagrams the browser takes at once. At Chromium's default of 1, each waits for a turn of
 * the event loop, so a busy page makes inputs faster than they leave, and its lag grows to seconds.
 */
const DATAGRAMS_AT_ONCE = 64;
const PREFIX_LEN = 4;
const HIDDEN_TICK_MS = 25;

/** The hosts to which WebTransport has been too slow. @type {Set<string>} */
const silentHosts = new Set();

/**
 * @typedef {"webtransport" | "websocket"} CarrierName
 * @typedef {"finished" | "reset" | "refused" | "unreachable" | "timed out" | "protocol" | "too large"} Cause
 * @typedef {{ protocol: string, port: number, fingerprints: string[] }} Directions
 * @typedef {object} Carrier
 * @property {CarrierName} name
 * @property {number} maxDatagramLen
 * @property {(inbox: Inbox) => void} start Begins to receive.
 * @property {(message: Uint8Array<ArrayBuffer>, isReliable: boolean) => void} send
 * @property {() => number} unsentBytes
 * @property {() => void} close Delivers what was sent, and closes.
 * @property {() => void} abort
 * @typedef {object} Inbox
 * @property {(message: Uint8Array, isReliable: boolean) => void} put
 * @property {(error: unknown) => void} end
 */

class Failure extends Error {
  /** @param {Cause} kind @param {string} message */
  constructor(kind, message) {
    super(message);
    this.kind = kind;
  }
}

/**
 * Calls back when a link has news or a deadline has come.
 *
 * A hidden page's timers may fire only once a minute, which would end any session. A worker's do
 * not, so one keeps the time while the page is hidden.
 */
export class Alarm {
  /** @type {(() => void) | undefined} */
  #callback;
  #deadline = Infinity;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  /** @type {Worker | undefined} */
  #worker;
  #isRinging = false;
  #stopped = new AbortController();

  /** @param {() => void} callback */
  start(callback) {
    this.#callback = callback;
    if (typeof document !== "undefined") {
      const follow = () => this.#followVisibility();
      document.addEventListener("visibilitychange", follow, { signal: this.#stopped.signal });
      follow();
    }
    this.ring();
  }

  /** @param {number} deadline On the clock of `performance.now()`, or `Infinity` for none. */
  set(deadline) {
    // A timer that is too early costs one needless call, and spares setting it for each packet.
    if (this.#callback === undefined || deadline >= this.#deadline) return;
    this.#deadline = deadline;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#expire(), Math.ceil(deadline - performance.now()));
  }

  ring() {
    if (this.#isRinging) return;
    this.#isRinging = true;
    queueMicrotask(() => {
      this.#isRinging = false;
      this.#callback?.();
    });
  }

  stop() {
    this.#callback = undefined;
    this.#stopped.abort();
    this.#worker?.terminate();
    clearTimeout(this.#timer);
  }

  #expire() {
    this.#deadline = Infinity;
    this.ring();
  }

  #followVisibility() {
    this.#worker?.terminate();
    if (!document.hidden) return;
    const script = `setInterval(() => postMessage(0), ${HIDDEN_TICK_MS})`;
    const url = URL.createObjectURL(new Blob([script], { type: "text/javascript" }));
    this.#worker = new Worker(url);
    URL.revokeObjectURL(url);
    this.#worker.onmessage = () => {
      if (performance.now() >= this.#deadline) this.#expire();
    };
  }
}

/** One connection to a server, from the dial to its end. */
export class Link {
  /** @type {Carrier | undefined} */
  #carrier;
  /** @type {Failure | undefined} */
  #failure;
  /** @type {{ message: Uint8Array, isReliable: boolean }[]} */
  #waiting = [];
  #waitingBytes = 0;
  #alarm;
  #dropped = new AbortController();
  /** Whether the message that `receive` last gave came in order. */
  wasReliable = false;

  /**
   * @param {string} url
   * @param {string} protocol
   * @param {CarrierName | undefined} only
   * @param {Alarm} alarm
   */
  constructor(url, protocol, only, alarm) {
    this.#alarm = alarm;
    /** @type {Inbox} */
    const inbox = { put: this.#put.bind(this), end: this.#end.bind(this) };
    dial(url, protocol, only, this.#dropped.signal).then((carrier) => {
      if (this.#dropped.signal.aborted) return carrier.abort();
      this.#carrier = carrier;
      carrier.start(inbox);
      alarm.ring();
    }, inbox.end);
  }

  /** Absent until the link has opened. */
  get carrier() {
    return this.#carrier?.name;
  }

  get maxDatagramLen() {
    return this.#carrier?.maxDatagramLen ?? 0;
  }

  get isBackedUp() {
    return (this.#carrier?.unsentBytes() ?? 0) >= MAX_UNSENT_BYTES;
  }

  /** Absent until the link has ended. */
  get cause() {
    return this.#failure?.kind;
  }

  get explanation() {
    return this.#failure?.message ?? "";
  }

  receive() {
    const next = this.#waiting.shift();
    if (next === undefined) return undefined;
    this.#waitingBytes -= next.message.length;
    this.wasReliable = next.isReliable;
    return next.message;
  }

  /** @param {Uint8Array} message A view of wasm's memory. @param {boolean} isReliable */
  send(message, isReliable) {
    if (this.#failure === undefined && (isReliable || !this.isBackedUp)) {
      this.#carrier?.send(message.slice(), isReliable);
    }
  }

  /** @param {boolean} deliversUnsent */
  close(deliversUnsent) {
    if (this.#dropped.signal.aborted) return;
    this.#dropped.abort();
    if (deliversUnsent) this.#carrier?.close();
    else this.#carrier?.abort();
  }

  /** @param {Uint8Array} message @param {boolean} isReliable */
  #put(message, isReliable) {
    if (this.#dropped.signal.aborted) return;
    if (!isReliable && this.#waiting.length >= MAX_WAITING_MESSAGES) return;
    if (this.#waitingBytes > MAX_WAITING_BYTES) {
      return this.#end(new Failure("too large", "the game has stopped taking its messages"));
    }
    this.#waiting.push({ message, isReliable });
    this.#waitingBytes += message.length;
    this.#alarm.ring();
  }

  /** @param {unknown} error */
  #end(error) {
    if (this.#dropped.signal.aborted) return;
    this.#failure = error instanceof Failure ? error : new Failure("reset", "the connection was lost");
    this.close(false);
    this.#alarm.ring();
  }
}

/**
 * Tries WebTransport, and WebSocket too once that has failed or had its head start.
 * @param {string} address
 * @param {string} protocol
 * @param {CarrierName | undefined} only
 * @param {AbortSignal} dropped
 * @returns {Promise<Carrier>}
 */
async function dial(address, protocol, only, dropped) {
  const base = parseAddress(address);
  const givenUp = new AbortController();
  const giveUp = () => givenUp.abort();
  const timeout = setTimeout(giveUp, DIAL_TIMEOUT_MS);
  dropped.addEventListener("abort", giveUp);
  try {
    const directions = await fetchDirections(base, protocol, givenUp.signal);
    if (only === "websocket") return await openWebSocket(base, protocol, givenUp.signal);
    const first = openWebTransport(base, directions, givenUp.signal);
    if (only === "webtransport") return await first;
    const patience = silentHosts.delete(base.host) ? SECOND_CHANCE_MS : HEAD_START_MS;
    const headStart = new Promise((resolve) => setTimeout(resolve, patience));
    const early = await Promise.race([first.catch(ignore), headStart.then(ignore)]);
    if (early !== undefined) return early;
    const attempts = [first, openWebSocket(base, protocol, givenUp.signal)];
    const winner = await Promise.any(attempts);
    if (winner.name === "websocket") silentHosts.add(base.host);
    for (const attempt of attempts) {
      attempt.then((carrier) => carrier === winner || carrier.abort(), ignore);
    }
    return winner;
  } catch (error) {
    if (error instanceof Failure) throw error;
    if (givenUp.signal.aborted) throw new Failure("timed out", `${base.host} did not answer in time`);
    throw new Failure("unreachable", `cannot reach a server at ${base.origin}`);
  } finally {
    clearTimeout(timeout);
    giveUp();
  }
}

/** The folder that the server's paths are in. @param {string} address */
function parseAddress(address) {
  const page = typeof location === "undefined" ? undefined : location;
  const scheme = page?.protocol === "https:" ? "https" : "http";
  const trimmed = address.trim();
  const isWhole = trimmed.includes("://") || /^[./]/.test(trimmed);
  try {
    const url = new URL(isWhole ? trimmed.replace(/^ws/i, "http") : `${scheme}://${trimmed}`, page?.href);
    url.pathname = url.pathname.replace(/\/?$/, "/");
    return url;
  } catch {
    throw new Failure("unreachable", `"${address}" is not an address, such as http://localhost:8080`);
  }
}

/** @param {URL} base @param {string} protocol @param {AbortSignal} signal */
async function fetchDirections(base, protocol, signal) {
  const response = await fetch(new URL("tickwire.json", base), { signal, cache: "no-store" });
  if (response.status === 403) {
    const advice = `the server takes no pages from ${origin}: give it --web-origin ${origin}, or allow_origin`;
    throw new Failure("refused", advice);
  }
  // A proxy answers so for a server that is restarting.
  if (response.status >= 500) throw new Error(response.statusText);
  const directions = /** @type {Directions | undefined} */ (await response.json().catch(ignore));
  if (typeof directions?.protocol !== "string") {
    throw new Failure("protocol", `${base.href} is not a tickwire server`);
  }
  if (directions.protocol !== protocol) {
    throw new Failure("protocol", `the server speaks ${directions.protocol}, and not ${protocol}`);
  }
  return directions;
}

/**
 * @param {URL} base
 * @param {string} protocol
 * @param {AbortSignal} givenUp
 * @returns {Promise<Carrier>}
 */
async function openWebSocket(base, protocol, givenUp) {
  givenUp.throwIfAborted();
  const socket = new WebSocket(new URL(`./${protocol}`, base).href.replace(/^http/, "ws"));
  socket.binaryType = "arraybuffer";
  const abort = () => socket.close();
  givenUp.addEventListener("abort", abort);
  await new Promise((resolve, reject) => {
    socket.onopen = resolve;
    socket.onclose = reject;
  });
  givenUp.removeEventListener("abort", abort);
  return {
    name: "websocket",
    maxDatagramLen: MAX_DATAGRAM_LEN,
    start(inbox) {
      socket.onmessage = (/** @type {MessageEvent<ArrayBuffer>} */ event) => {
        inbox.put(new Uint8Array(event.data), true);
      };
      socket.onclose = (event) => inbox.end(event.code === 1000 ? finished() : event);
    },
    send(message) {
      if (socket.readyState === WebSocket.OPEN) socket.send(message);
    },
    unsentBytes: () => socket.bufferedAmount,
    close: () => socket.close(1000),
    abort,
  };
}

/**
 * @param {URL} base
 * @param {Directions} directions
 * @param {AbortSignal} givenUp
 * @returns {Promise<Carrier>}
 */
async function openWebTransport(base, { protocol, port, fingerprints }, givenUp) {
  // Chromium would try `localhost` only by IPv6, on which a server rarely listens.
  const host = base.hostname === "localhost" ? "127.0.0.1" : base.hostname;
  const transport = new WebTransport(`https://${host}:${port}/${protocol}`, {
    serverCertificateHashes: fingerprints.map((hex) => ({ algorithm: "sha-256", value: fromHex(hex) })),
  });
  transport.closed.catch(ignore);
  const abort = () => {
    try {
      transport.close();
    } catch {
      // Firefox refuses to close one that is still connecting.
    }
  };
  givenUp.addEventListener("abort", abort);
  await transport.ready;
  const stream = await transport.createBidirectionalStream();
  givenUp.removeEventListener("abort", abort);
  if (givenUp.aborted) abort();
  givenUp.throwIfAborted();

  /** The newer standard has `createWritable` for `writable`, and another name for the high water mark.
   * @type {WebTransportDatagramDuplexStream
   *   & { createWritable?: () => WritableStream, outgoingMaxBufferedDatagrams?: number }} */
  const duplex = transport.datagrams;
  if (duplex.outgoingMaxBufferedDatagrams === undefined) duplex.outgoingHighWaterMark = DATAGRAMS_AT_ONCE;
  else duplex.outgoingMaxBufferedDatagrams = DATAGRAMS_AT_ONCE;
  const datagrams = (duplex.createWritable?.() ?? duplex.writable).getWriter();
  const reliable = stream.writable.getWriter();
  const maxDatagramLen = Math.min(duplex.maxDatagramSize || Infinity, MAX_DATAGRAM_LEN);
  let unsentBytes = 0;

  /** @param {Uint8Array} message @param {boolean} isReliable */
  async function write(message, isReliable) {
    if (isReliable) return reliable.write(withLength(message));
    if (message.length <= maxDatagramLen) return datagrams.write(message);
    const large = (await transport.createUnidirectionalStream()).getWriter();
    await large.write(message);
    large.close().catch(ignore);
  }

  return {
    name: "webtransport",
    maxDatagramLen,
    start(inbox) {
      // The reliable stream tells of the end, since only then has its last message been read.
      readReliable(stream.readable, inbox).then(() => inbox.end(finished()), inbox.end);
      forEach(duplex.readable, (/** @type {Uint8Array} */ message) => inbox.put(message, false)).catch(ignore);
      forEach(transport.incomingUnidirectionalStreams, (/** @type {ReadableStream} */ large) => {
        readWhole(large).then((message) => inbox.put(message, false), ignore);
      }).catch(ignore);
    },
    send(message, isReliable) {
      unsentBytes += message.length;
      // A failure shows in the reading.
      void write(message, isReliable).catch(ignore).then(() => (unsentBytes -= message.length));
    },
    unsentBytes: () => unsentBytes,
    close() {
      // Closing the session at once would drop the goodbye. The server closes when it has read that.
      reliable.close().catch(ignore);
      setTimeout(abort, LINGER_MS);
    },
    abort,
  };
}

/** Cuts the reliable stream into its messages. @param {ReadableStream} stream @param {Inbox} inbox */
function readReliable(stream, inbox) {
  const prefix = new Uint8Array(PREFIX_LEN);
  // What is being filled: the prefix, or the message after it.
  let target = prefix;
  let filled = 0;
  return forEach(stream, (/** @type {Uint8Array} */ chunk) => {
    while (chunk.length > 0 || filled === target.length) {
      const piece = chunk.subarray(0, target.length - filled);
      target.set(piece, filled);
      filled += piece.length;
      chunk = chunk.subarray(piece.length);
      if (filled < target.length) return;
      filled = 0;
      if (target === prefix) {
        target = new Uint8Array(checkLength(new DataView(prefix.buffer).getUint32(0)));
      } else {
        inbox.put(target, true);
        target = prefix;
      }
    }
  });
}

/** @param {ReadableStream} stream */
async function readWhole(stream) {
  /** @type {Uint8Array[]} */
  const chunks = [];
  let length = 0;
  await forEach(stream, (/** @type {Uint8Array} */ chunk) => {
    length = checkLength(length + chunk.length);
    chunks.push(chunk);
  });
  const whole = new Uint8Array(length);
  let filled = 0;
  for (const chunk of chunks) {
    whole.set(chunk, filled);
    filled += chunk.length;
  }
  return whole;
}

/**
 * Safari's streams cannot be iterated with `for await`.
 * @template T
 * @param {ReadableStream<T>} stream
 * @param {(item: T) => void} take
 */
async function forEach(stream, take) {
  const reader = stream.getReader();
  for (let next = await reader.read(); !next.done; next = await reader.read()) take(next.value);
}

/** @param {Uint8Array} message */
function withLength(message) {
  const framed = new Uint8Array(PREFIX_LEN + message.length);
  new DataView(framed.buffer).setUint32(0, message.length);
  framed.set(message, PREFIX_LEN);
  return framed;
}

/** @param {number} length */
function checkLength(length) {
  if (length > MAX_MESSAGE_LEN) throw new Failure("too large", "the server sent a message that is too large");
  return length;
}

/** @param {string} hex */
function fromHex(hex) {
  return Uint8Array.from(hex.match(/../g) ?? [], (pair) => parseInt(pair, 16));
}

function finished() {
  return new Failure("finished", "the server closed the connection");
}

/** @returns {undefined} */
function ignore() {
  return undefined;
}
