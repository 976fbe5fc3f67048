// The latest scrapes, and the rates over them. A rate that is not known is NaN, never 0.

/** @typedef {import("./exposition.js").Samples} Samples */
/** @typedef {import("./exposition.js").SeriesKey} SeriesKey */
/** @typedef {{time: number, samples: Samples}} Scrape `time` is in seconds. */

const WINDOW_SECONDS = 5;
const START_TIME = { family: "process_start_time_seconds", labelText: "" };
const RELOAD_TIME = { family: "hwperf_config_last_reload_success_timestamp_seconds", labelText: "" };

/** @param {Scrape | undefined} scrape @param {SeriesKey} key */
const getSample = (scrape, { family, labelText }) => scrape?.samples.get(family)?.get(labelText) ?? NaN;

/** --web.disable-exporter-metrics omits the start time. @param {Scrape | undefined} scrape */
const getStartTime = (scrape) => getSample(scrape, START_TIME) || getSample(scrape, RELOAD_TIME);

export class ScrapeWindow {
  /** @param {Scrape[]} scrapes Oldest first. */
  constructor(scrapes = []) {
    this.scrapes = scrapes;
  }

  /** Adds `scrape`. The previous one stays, unless the exporter has restarted. @param {Scrape} scrape */
  addScrape(scrape) {
    const previous = this.scrapes.at(-1);
    const isRecent = (/** @type {Scrape} */ old) => Math.round(scrape.time - old.time) <= WINDOW_SECONDS;
    const isSameProcess = getStartTime(previous) === getStartTime(scrape);
    this.scrapes = [...this.scrapes.filter((old) => isSameProcess && (old === previous || isRecent(old))), scrape];
  }

  /** The window of the last two scrapes. */
  getLastInterval() {
    return new ScrapeWindow(this.scrapes.slice(-2));
  }

  getDuration() {
    return (this.scrapes.at(-1)?.time ?? 0) - (this.scrapes[0]?.time ?? 0);
  }

  listFamilies() {
    return [...(this.scrapes.at(-1)?.samples.keys() ?? [])];
  }

  /** @param {string} family @returns {SeriesKey[]} */
  listSeries(family) {
    const labelTexts = this.scrapes.at(-1)?.samples.get(family)?.keys() ?? [];
    return [...labelTexts].map((labelText) => ({ family, labelText }));
  }

  /** @param {SeriesKey} key */
  getValue(key) {
    return getSample(this.scrapes.at(-1), key);
  }

  /** A counter's increase per second. @param {SeriesKey} key */
  getRate(key) {
    return this.#divideIncrease(key, (scrape) => scrape.time);
  }

  /** The ratio of two counters' increases. @param {SeriesKey} numerator @param {SeriesKey} denominator */
  getRatio(numerator, denominator) {
    return this.#divideIncrease(numerator, (scrape) => getSample(scrape, denominator));
  }

  /**
   * Starts at the first scrape that has both operands, and a numerator no larger than the latest.
   * @param {SeriesKey} key @param {(scrape: Scrape) => number} getDenominator
   */
  #divideIncrease(key, getDenominator) {
    const last = this.scrapes.at(-1);
    const value = getSample(last, key);
    const first = this.scrapes.find((scrape) => getSample(scrape, key) <= value && getDenominator(scrape) >= 0);
    if (!first || !last) return NaN;
    const denominator = getDenominator(last) - getDenominator(first);
    return denominator > 0 ? (value - getSample(first, key)) / denominator : NaN;
  }
}
