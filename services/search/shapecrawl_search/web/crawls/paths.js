// The addresses of the crawl pages.

import { queryString } from "../common/api.js";

/** Of the API and, behind a slash, of the page. */
export const crawlPath = (name) => `crawls/${encodeURIComponent(name)}`;

export const urlsAddress = (name, selection) => `/${crawlPath(name)}/urls${queryString(selection)}`;

export const whyAddress = (url) => `/why${queryString({ url })}`;

export const crawlOfPage = () => decodeURIComponent(location.pathname.split("/")[2]);
