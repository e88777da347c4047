const ONE_HOUR_MS = 3_600_000;

/**
 * The markup that turns a MiniWoB page into one seeded episode that reports its reward.
 * @param {number} seed
 * @param {string} rewardPath
 */
export function episodeScript(seed, rewardPath) {
  // The scoreboard is no part of any task, and its countdown would be in every answer.
  return `<style>#reward-display { display: none; }</style>
<script>
addEventListener("load", () => setTimeout(() => {
  const endEpisode = core.endEpisode;
  core.endEpisode = (...args) => {
    endEpisode(...args);
    navigator.sendBeacon(${JSON.stringify(rewardPath)}, String(WOB_RAW_REWARD_GLOBAL));
  };
  core.EPISODE_MAX_TIME = ${ONE_HOUR_MS};
  Math.seedrandom("${seed}");
  core.startEpisodeReal();
}));
</script>`;
}
