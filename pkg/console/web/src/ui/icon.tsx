const ring = "M21 12a9 9 0 1 1-18 0 9 9 0 0 1 18 0";
const lens = "M18 11a7 7 0 1 1-14 0 7 7 0 0 1 14 0M16 16l5 5";

const paths = {
  pulse: "M3 13h4l3-8 4 14 3-6h4",
  overview: "M4 4h7v9H4zM15 4h5v5h-5zM15 13h5v7h-5zM4 17h7v3H4z",
  devices: "M7 7h10v10H7zM10 3v4M14 3v4M10 17v4M14 17v4M3 10h4M3 14h4M17 10h4M17 14h4",
  trend: "M4 4v16h16M8 14l4-5 3 3 5-6",
  reports: "M6 20v-8M12 20V4M18 20V9",
  control: "M4 7h16M4 17h16M9 4v6M15 14v6",
  rules: "M4 5h16l-6 8v5l-4 2v-7z",
  alerts: "M5 17h14l-2-3v-4a5 5 0 0 0-10 0v4zM10 20h4",
  letters: "M4 6h16v12H4zM4 7l8 6 8-6",
  backup: "M4 5h16v4H4zM6 9v10h12V9M10 13h4",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  upload: "M12 15V4M7 8l5-5 5 5M5 20h14",
  theme: `${ring}M12 3v18M12 8h7M12 12h9M12 16h7`,
  out: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  menu: "M4 7h16M4 12h16M4 17h16",
  plus: "M12 5v14M5 12h14",
  close: "M6 6l12 12M18 6L6 18",
  up: "M6 15l6-6 6 6",
  down: "M6 9l6 6 6-6",
  left: "M15 6l-6 6 6 6",
  right: "M9 6l6 6-6 6",
  zoomIn: `${lens}M8 11h6M11 8v6`,
  zoomOut: `${lens}M8 11h6`,
  good: `${ring}M8 12l3 3 5-6`,
  warn: "M12 4l9 16H3zM12 10v4M12 17v.1",
  bad: `${ring}M12 7v6M12 16.5v.1`,
  info: `${ring}M12 11v6M12 7.5v.1`,
  edit: "M4 20l1-5L16 4l4 4L9 19zM14 6l4 4",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
};

export type IconName = keyof typeof paths;

export const Icon = ({ name }: { name: IconName }) => (
  <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
    <path d={paths[name]} />
  </svg>
);
