export const draftingKeys = {};
